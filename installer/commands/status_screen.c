/* `status` for people: a block of titled rows for each static pod. A row with nothing to say is left out. */
#include "commands/status_screen.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/output.h"
#include "guard/base/file.h"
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
		add_row(table, TONE_PENDING, "Rolled back", &text);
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

static void print_pod(const struct pod_status *pod, const char *node)
{
	struct table table = {0};

	print_line(TONE_PLAIN, "%s on %s", pod->snapshot.name, text_or(node, "this node"));
	add_live(&table, pod);
	add_history(&table, pod);
	add_faults(&table, pod);
	add_hold_and_trial(&table, pod);
	add_runtime(&table, pod);
	add_mirror(&table, pod);
	add_turn(&table, &pod->turn);
	add_installers(&table, pod);
	TABLE_ROW(&table, TONE_PLAIN, "Next step", buffer_text(&pod->next_step));
	table_print(&table, "  ");
}

void print_status_screen(const struct node_status *status, const struct layout *layout, const char *node)
{
	const struct pod_status *cause = status->root_cause;
	bool is_first = !cause;

	if (status->pods.count == 0)
		print_line(TONE_PLAIN, "There is no static pod in %s or %s.", layout->manifest_dir,
		           layout->resource_dir);
	if (cause)
		print_line(TONE_BAD, "Root cause: %s: %s", cause->snapshot.name,
		           buffer_text(&cause->run_reason));

	ARRAY_FOREACH (pod, status->pods) {
		if ((*pod)->is_hidden)
			continue;
		if (!is_first)
			putchar('\n');
		is_first = false;
		print_pod(*pod, node);
	}
}
