/*
 * `status` for people: the root cause and the next step, the warnings, a line for each pod that needs
 * nothing, and a block of titled rows for each of the others. A row with nothing to say is left out.
 */
#include "commands/status_screen.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/output.h"
#include "guard/base/file.h"
#include "guard/check/node.h"
#include "guard/policy/change/peers.h"
#include "guard/policy/pods/health.h"

enum {
	MOST_REVISIONS = 6,
	MOST_FINDINGS = 4,
	MOST_LOG_BYTES = 400,
};

/* Adds the row unless the text is empty, and empties the text. */
static void add_row(struct table *table, enum tone tone, const char *title, struct buffer *text)
{
	if (text->size > 0)
		TABLE_ROW(table, tone, title, text->data);
	buffer_clear(text);
}

static void add_live(struct table *table, const struct pod_status *pod)
{
	const struct live_manifest *live = &pod->snapshot.live;
	struct buffer text = {0};

	if (pod->unreadable.code) {
		TABLE_ROW(table, TONE_BAD, "Error", pod->unreadable.message);
		return;
	}
	if (!live->exists) {
		TABLE_ROW(table, TONE_PLAIN, "Live", "no manifest");
		return;
	}
	if (live->version.revision == NO_REVISION)
		buffer_puts(&text, "no revision");
	else
		buffer_printf(&text, "revision %" PRId64, live->version.revision);
	buffer_printf(&text, ", written %s ago", age_text(modified_at(&live->status), wall_now()).text);
	if (history_is_confirmed(&pod->snapshot))
		buffer_puts(&text, ", confirmed ready");
	if (pod->drift.count == 0 && record_find(&pod->snapshot.record, live->version.revision))
		buffer_puts(&text, ", intact");
	add_row(table, TONE_PLAIN, "Live", &text);
}

static void find_marks(const struct pod_status *pod, int64_t revision, struct strings *marks)
{
	if (revision == pod->snapshot.live.version.revision)
		strings_add(marks, "live");
	if (revision == pod->rollback_target)
		strings_add(marks, "rollback target");
	if (revision == pod->last_good)
		strings_add(marks, "last good");
	if (revisions_contain(&pod->damaged, revision))
		strings_add(marks, "damaged");
	if (history_has_failed(&pod->snapshot, revision))
		strings_add(marks, "failed");
}

/* The newest revisions, and any older one that has a mark. */
static void add_history(struct table *table, const struct pod_status *pod)
{
	const struct revisions *on_disk = &pod->snapshot.on_disk;
	struct buffer text = {0};

	for (size_t newer = 0; newer < on_disk->count; newer++) {
		int64_t revision = on_disk->items[on_disk->count - 1 - newer];
		AUTO(strings_clear) struct strings marks = {0};

		find_marks(pod, revision, &marks);
		if (newer >= MOST_REVISIONS && marks.count == 0) {
			if (!has_suffix(text.data, "..."))
				buffer_puts(&text, ", ...");
			continue;
		}
		buffer_separate(&text, ", ");
		buffer_printf(&text, "%" PRId64, revision);
		if (marks.count > 0) {
			buffer_puts(&text, " (");
			strings_join(&marks, ", ", &text);
			buffer_puts(&text, ")");
		}
	}
	add_row(table, TONE_PLAIN, "History", &text);
}

static void add_faults(struct table *table, const struct pod_status *pod)
{
	const struct fallback *fallback = history_fallback(&pod->snapshot);
	struct buffer text = {0};

	if (fallback) {
		buffer_printf(&text,
		              "revision %" PRId64
		              " failed, and the startup monitor went back: %.100s: %.400s",
		              fallback->failed_revision, fallback->reason, fallback->message);
		add_row(table, TONE_BAD, "Fallback", &text);
	}
	for (size_t i = 0; i < pod->drift.count && i < MOST_FINDINGS; i++) {
		buffer_printf(&text, "%s: %s", pod->drift.items[i].path, pod->drift.items[i].problem);
		add_row(table, TONE_BAD, "Drift", &text);
	}
	if (pod->drift.count > MOST_FINDINGS) {
		buffer_printf(&text, "and %zu more; -o json lists all", pod->drift.count - MOST_FINDINGS);
		add_row(table, TONE_BAD, "Drift", &text);
	}
	if (pod->dropped) {
		buffer_printf(&text, "the kubelet drops it: %s", pod->dropped);
		add_row(table, TONE_BAD, "Invalid", &text);
	}
	ARRAY_FOREACH (path, pod->duplicates)
		TABLE_ROW(table, TONE_BAD, "Duplicate", *path);
}

static void add_hold_and_trial(struct table *table, const struct pod_status *pod)
{
	struct time_text trial_age = age_text(pod->trial_started_at, wall_now());
	struct buffer text = {0};

	if (pod->removal.is_stop) {
		buffer_printf(&text, "on purpose, by %s, since %s", text_or(pod->removal.user, "someone"),
		              timestamp_text(pod->removal.at).text);
		add_row(table, TONE_PENDING, "Stopped", &text);
	}
	if (pod->hold.reason) {
		buffer_printf(&text, "since %s: %s", timestamp_text(pod->hold.since).text, pod->hold.reason);
		add_row(table, TONE_PENDING, "Hold", &text);
	}
	if (pod->trial == TRIAL_STANDING_OPEN) {
		buffer_printf(&text, "open: it began %s ago", trial_age.text);
		add_row(table, TONE_PENDING, "Trial", &text);
	} else if (pod->trial == TRIAL_STANDING_ABANDONED) {
		buffer_printf(&text, "abandoned: it began %s ago, and its process is gone", trial_age.text);
		add_row(table, TONE_BAD, "Trial", &text);
	}
}

static void add_handover(struct table *table, const struct pod_status *pod)
{
	const struct stored_handover *handover = &pod->handover;
	struct buffer text = {0};

	if (!handover->pod)
		return;
	if (pod->stand_in_serves)
		buffer_printf(&text, "a stand-in takes new connections to port %d", handover->port);
	else if (handover->phase == HANDOVER_STARTING && !handover->is_abandoned)
		buffer_puts(&text, "a stand-in is starting");
	else
		buffer_puts(&text, "no stand-in serves, but it has yet to be cleaned up");
	buffer_printf(&text, "; it began %s ago%s", age_text(handover->started_at, wall_now()).text,
	              handover->is_abandoned ? ", and its process is gone" : "");
	add_row(table, handover->is_abandoned ? TONE_BAD : TONE_PENDING, "Handover", &text);
}

static void append_log_line(struct buffer *text, const char *line)
{
	size_t size = strnlen(line, MOST_LOG_BYTES);

	while (size > 0 && is_utf8_continuation(line[size]))
		size--;
	buffer_append(text, line, size);
	if (line[size] != '\0')
		buffer_puts(text, "...");
}

static void add_runtime(struct table *table, const struct pod_status *pod)
{
	struct buffer text = {0};

	if (!pod->run.word)
		return;
	buffer_puts(&text, pod->run.word);
	if (pod->run.sandbox && !pod->run.is_current)
		buffer_puts(&text, " (not the live manifest's pod)");
	buffer_printf(&text, ": %s", buffer_text(&pod->run_reason));
	add_row(table, pod_state_is_trouble(pod->run.on_node) ? TONE_BAD : TONE_GOOD, "Runtime", &text);

	if (pod->log_line)
		append_log_line(&text, pod->log_line);
	add_row(table, TONE_PLAIN, "Last log", &text);
}

static void add_mirror(struct table *table, const struct pod_status *pod)
{
	const struct pod *mirror = pod->evidence.mirror;
	AUTO(buffer_clear) struct buffer reason = {0};
	struct buffer text = {0};

	if (!pod->cluster_seen) {
		TABLE_ROW(table, TONE_PENDING, "Mirror pod", "unknown: the cluster was not seen");
		return;
	}
	if (!mirror) {
		TABLE_ROW(table, TONE_BAD, "Mirror pod", "none");
		return;
	}

	const char *revision = pod_label(mirror, "revision");
	enum health health = health_judge(mirror, &reason);
	int64_t restarts = pod_restarts(mirror, true);
	bool is_well = pod->run.by_mirror == POD_WELL;

	buffer_puts(&text, mirror->name);
	if (revision)
		buffer_printf(&text, ", revision %s", revision);
	if (!mirror_is_current(pod))
		buffer_puts(&text, " (not the live manifest's)");
	buffer_printf(&text, ", %s: %s", health_name(health), buffer_text(&reason));
	if (restarts > 0)
		buffer_printf(&text, "; %" PRId64 " restart%s", restarts, plural((size_t)restarts));
	add_row(table, is_well ? TONE_GOOD : TONE_BAD, "Mirror pod", &text);
}

/* The time is by the holder's clock, so it is not given as an age. */
static void add_turn(struct table *table, const struct turn_status *turn)
{
	const struct failed_change *failure = &turn->lease.failure;
	struct buffer text = {0};

	if (turn->judgement.state == TURN_RUNNING) {
		buffer_printf(&text, "node %s", turn->node.text);
		if (turn->lease.since)
			buffer_printf(&text, ", since %s", timestamp_text(turn->lease.since).text);
		buffer_printf(&text, ": %s", turn->judgement.reason);
		add_row(table, TONE_PENDING, "Turn", &text);
	}
	if (!is_empty(failure->holder.id)) {
		buffer_printf(&text, "on node %s, so that change is refused on the others: %s",
		              turn_holder_node(&failure->holder).text, failure->reason);
		add_row(table, TONE_PENDING, failure->is_still_live ? "Failed" : "Rolled back", &text);
	}
}

static void add_installers(struct table *table, const struct pod_status *pod)
{
	struct buffer text = {0};

	if (pod->installers) {
		installer_list_describe(pod->installers, INSTALLER_BLOCKING, &text);
		add_row(table, TONE_PENDING, "Blocking", &text);
	}
	if (pod->failed_installer) {
		buffer_printf(&text, "%s failed: ", pod->failed_installer->name);
		health_judge(pod->failed_installer, &text);
		add_row(table, TONE_BAD, "Installer", &text);
	}
}

/* The rows that a pod has only if something is amiss or under way. Any of them gets it a block. */
static void add_remarks(struct table *table, const struct pod_status *pod)
{
	add_faults(table, pod);
	add_hold_and_trial(table, pod);
	add_handover(table, pod);
	if (pod->turn)
		add_turn(table, pod->turn);
	add_installers(table, pod);
}

static void print_block(const struct pod_status *pod, const char *node)
{
	struct table table = {0};

	putchar('\n');
	print_line(TONE_PLAIN, "%s on %s", pod->snapshot.name, text_or(node, "this node"));
	add_live(&table, pod);
	add_history(&table, pod);
	add_runtime(&table, pod);
	add_mirror(&table, pod);
	add_remarks(&table, pod);
	TABLE_ROW(&table, TONE_PLAIN, "Next step", buffer_text(&pod->next_step));
	table_print(&table, "  ");
}

static bool needs_block(const struct pod_status *pod)
{
	struct table remarks = {0};

	add_remarks(&remarks, pod);
	bool has_remarks = remarks.row_tones.count > 0;
	buffer_clear(&remarks.cells);
	ARRAY_CLEAR(remarks.row_tones);
	return has_remarks || !pod->needs_nothing;
}

static void add_pod_line(struct table *table, const struct pod_status *pod)
{
	const int64_t revision = pod->snapshot.live.version.revision;
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_puts(&text, pod->state == POD_WELL ? "well" : "not seen");
	if (revision != NO_REVISION)
		buffer_printf(&text, ", revision %" PRId64, revision);
	if (pod->run.container)
		buffer_printf(&text, ": %s", buffer_text(&pod->run_reason));
	TABLE_ROW(table, pod->state == POD_WELL ? TONE_GOOD : TONE_PENDING, pod->snapshot.name, text.data);
}

static void print_headline(const struct node_status *status, const char *node)
{
	AUTO(buffer_clear) struct buffer starting = {0}, in_need = {0};
	bool all_are_well = true;

	if (status->diagnosis.check) {
		print_line(TONE_BAD, "Root cause: %s", buffer_text(&status->diagnosis.reason));
		print_line(TONE_PLAIN, "Next step: %s", buffer_text(&status->diagnosis.advice));
		return;
	}

	ARRAY_FOREACH (pod, status->pods) {
		struct buffer *names = (*pod)->is_starting ? &starting : &in_need;

		if ((*pod)->is_hidden && !(*pod)->is_starting)
			continue;
		all_are_well &= (*pod)->state == POD_WELL;
		if ((*pod)->needs_nothing || names->size > MOST_LOG_BYTES)
			continue;
		buffer_separate(names, ", ");
		buffer_puts(names, (*pod)->snapshot.name);
	}
	if (starting.size > 0)
		print_line(TONE_PENDING, "Starting: %s. Look again in a minute.", starting.data);
	else if (in_need.size > 0)
		print_line(TONE_PENDING, "No root cause was found, but see the next step for %s.",
		           in_need.data);
	else if (all_are_well)
		print_line(TONE_GOOD, "No outage was found on %s.", text_or(node, "this node"));
	else if (is_empty(status->cluster_problem.advice))
		print_line(TONE_PENDING, "No fault was found, but not every pod was seen.");
	else
		print_line(TONE_PENDING, "No fault was found, but not every pod was seen. %s",
		           status->cluster_problem.advice);
}

/* In an outage a server fails many checks for the one cause. */
static bool follows_from(const struct check *check, const struct node_status *status)
{
	const struct root_cause *cause = &status->cause;

	if (cause->check && streq(check->name, cause->check->name))
		return true;
	if (!cause->part && !root_cause_pod(status))
		return false;
	if (streq(check->name, CHECK_ADDRESSES))
		return streq(status->diagnosis.check, "node-address");
	return after_prefix(check->name, "api-") ||
	       IS_ONE_OF(check->name, "kubeconfig-address", "etcd-quorum", "etcd-member", "etcd-peer-address",
	                 "etcd-client-address");
}

static void print_warnings(const struct node_status *status)
{
	ARRAY_FOREACH (check, status->checks.list) {
		/* A certificate that is too large for us to read is no proven fault, but hardly meant. */
		bool is_doubt = check->result == CHECK_NOT_SEEN && streq(check->name, CHECK_CERTIFICATES);

		if ((check->result == CHECK_FAILED && !follows_from(check, status)) || is_doubt)
			print_line(TONE_PENDING, "Warning: %s. %s", check->reason,
			           text_or(check->advice, ""));
	}
}

static void add_etcd(struct table *table, const struct etcd_cluster *etcd)
{
	struct buffer text = {0};

	ARRAY_FOREACH (member, etcd->members) {
		buffer_separate(&text, ", ");
		buffer_printf(&text, "%s%s%s%s", member->name, member->is_leader ? " (leader)" : "",
		              member->is_learner ? " (learner)" : "",
		              member->is_healthy ? "" : " (not healthy)");
	}
	add_row(table, TONE_PLAIN, "etcd members", &text);
	if (!etcd_local_member(etcd))
		return;

	AUTO(buffer_clear) struct buffer reason = {0};
	bool is_safe = etcd_member_can_restart(etcd, &reason);
	buffer_printf(&text, "%s: %s", is_safe ? "safe now" : "not without an outage", buffer_text(&reason));
	add_row(table, TONE_PLAIN, "etcd restart", &text);
}

static void add_peer_differences(struct table *table, const struct pod_status *pod)
{
	struct buffer text = {0};

	ARRAY_FOREACH (difference, pod->peer_differences.list) {
		buffer_printf(&text, "%s %s: %.200s here, %.200s on %s", pod->snapshot.name, difference->flag,
		              difference->ours ? difference->ours : "not set",
		              difference->theirs ? difference->theirs : "not set", difference->nodes);
		add_row(table, TONE_PENDING, "Unlike peers", &text);
	}
}

static void add_upgrade(struct table *table, const struct node_status *status, const struct layout *layout)
{
	struct buffer text = {0};
	bool needs_patches = false;

	ARRAY_FOREACH (each, status->pods) {
		const struct pod_status *pod = *each;

		if (pod->at_risk.names.count == 0)
			continue;
		buffer_printf(&text, "%s: ", pod->snapshot.name);
		if (pod->patches) {
			buffer_printf(&text, "its changes are kept with '--patches %s'",
			              shell_word(pod->patches).text);
		} else {
			buffer_puts(&text, status->knows_kubeadm_configuration
			                           ? "it would drop "
			                           : "unless kubeadm-config has them, it would drop ");
			strings_join(&pod->at_risk.names, ", ", &text);
		}
		add_row(table, pod->patches ? TONE_PLAIN : TONE_PENDING, "kubeadm upgrade", &text);
		needs_patches |= !pod->patches;
	}
	if (needs_patches)
		buffer_printf(&text, "to keep them: '%s'", our_command(layout, "patches DIR").text);
	add_row(table, TONE_PLAIN, "", &text);
}

void print_status_screen(const struct node_status *status, const struct status_request *request,
                         const char *node)
{
	struct table lines = {0};

	if (status->pods.count == 0) {
		print_line(TONE_PLAIN, "There is no static pod in %s or %s.", request->layout->manifest_dir,
		           request->layout->resource_dir);
		return;
	}
	print_headline(status, node);
	print_warnings(status);

	ARRAY_FOREACH (pod, status->pods)
		if (!request->pod && !needs_block(*pod))
			add_pod_line(&lines, *pod);
	add_etcd(&lines, &status->etcd);
	ARRAY_FOREACH (pod, status->pods)
		add_peer_differences(&lines, *pod);
	if (!status->diagnosis.check)
		add_upgrade(&lines, status, request->layout);
	if (lines.row_tones.count > 0)
		putchar('\n');
	table_print(&lines, "");

	ARRAY_FOREACH (pod, status->pods)
		if (!(*pod)->is_hidden && (request->pod || needs_block(*pod)))
			print_block(*pod, node);
}
