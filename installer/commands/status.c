/* installer-guard status: shows each static pod, and what to do next. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/output.h"
#include "guard/job/status.h"
#include "guard/policy/history.h"

struct status_options {
	char *pod;
	bool offline;
};

#define OPTION(member) offsetof(struct status_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "Show only the static pod whose manifest is NAME.yaml."},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "Show only what the disk says."},
        {0},
};

enum {
	MOST_REVISIONS = 6,
	MOST_FINDINGS = 4
};

static void describe_live(const struct pod_status *status, struct buffer *out)
{
	const struct live_manifest *live = &status->pod.live;

	if (!live->exists) {
		buffer_puts(out, "no manifest");
		return;
	}
	if (live->version.revision == NO_REVISION)
		buffer_puts(out, "no revision");
	else
		buffer_printf(out, "revision %s", revision_text(live->version.revision).text);
	buffer_printf(out, ", written %s ago", age_text(SECONDS(live->status.st_mtime), wall_now()).text);
	if (history_is_confirmed(&status->pod))
		buffer_puts(out, ", confirmed ready");
	if (status->drift.count == 0 && record_find(&status->pod.record, live->version.revision))
		buffer_puts(out, ", intact");
}

static void describe_history(const struct pod_status *status, struct buffer *out)
{
	const struct revisions *on_disk = &status->pod.on_disk;

	for (size_t i = on_disk->count, shown = 0; i-- > 0;) {
		int64_t revision = on_disk->items[i];
		AUTO(buffer_clear) struct buffer marks = {0};
		const char *const all[] = {revision == status->pod.live.version.revision ? "live" : NULL,
		                           revision == status->rollback_target ? "rollback target" : NULL,
		                           revision == status->last_good ? "last good" : NULL,
		                           revisions_contain(&status->damaged, revision) ? "damaged" : NULL};

		for (size_t mark = 0; mark < LENGTH_OF(all); mark++)
			if (all[mark])
				buffer_printf(&marks, "%s%s", marks.size > 0 ? ", " : " (", all[mark]);
		if (++shown > MOST_REVISIONS && marks.size == 0) {
			buffer_puts(out, has_suffix(out->data, "...") ? "" : ", ...");
			continue;
		}
		buffer_separate(out, ", ");
		buffer_printf(out, "%s%s%s", revision_text(revision).text, buffer_text(&marks),
		              marks.size > 0 ? ")" : "");
	}
}

static void describe_mirror(const struct pod_status *status, struct buffer *out)
{
	const char *label = status->mirror ? pod_label(status->mirror, "revision") : NULL;

	if (!status->mirror) {
		buffer_puts(out, status->cluster_seen ? "none" : "unknown: the cluster was not seen");
		return;
	}
	buffer_printf(out, "%s%s%s%s, %s: %s", status->mirror->name, label ? ", revision " : "", label ?: "",
	              status->mirror_is_current ? "" : " (not the live manifest's)",
	              health_name(status->health), status->health_reason.data);

	int64_t restarts = pod_restarts(status->mirror, true);
	if (restarts > 0)
		buffer_printf(out, "; %" PRId64 " restart%s", restarts, plural((size_t)restarts));
	if (status->restarted_at)
		buffer_printf(out, ", the last %s ago", age_text(status->restarted_at, wall_now()).text);
}

static void describe_failed_installer(const struct pod_status *status, struct buffer *out)
{
	if (!status->failed_installer)
		return;
	buffer_printf(out, "%s failed: ", status->failed_installer->name);
	health_judge(status->failed_installer, out);
}

static void describe_hold(const struct pod_status *status, struct buffer *out)
{
	if (status->hold.reason)
		buffer_printf(out, "since %s: %s", timestamp_text(status->hold.since).text,
		              status->hold.reason);
}

static void describe_installers(const struct pod_status *status, struct buffer *out)
{
	installer_list_describe(&status->installers, INSTALLER_BLOCKING, out);
}

static void add_row(struct table *table, enum tone tone, const char *title,
                    void (*describe)(const struct pod_status *, struct buffer *),
                    const struct pod_status *status)
{
	AUTO(buffer_clear) struct buffer text = {0};

	describe(status, &text);
	if (text.size > 0)
		TABLE_ROW(table, tone, title, text.data);
}

static void print_pod(const struct pod_status *status, const char *node)
{
	struct table table = {0};

	print_line(TONE_PLAIN, "%s on %s", status->pod.name, node ?: "this node");
	if (status->unreadable.code)
		TABLE_ROW(&table, TONE_BAD, "Error", status->unreadable.message);
	else
		add_row(&table, TONE_PLAIN, "Live", describe_live, status);
	add_row(&table, TONE_PLAIN, "History", describe_history, status);
	for (size_t i = 0; i < status->drift.count && i <= MOST_FINDINGS; i++) {
		AUTO_FREE char *text = i < MOST_FINDINGS ? xformat("%s: %s", status->drift.items[i].path,
		                                                   status->drift.items[i].problem)
		                                         : xformat("and %zu more; -o json lists all",
		                                                   status->drift.count - i);

		TABLE_ROW(&table, TONE_BAD, "Drift", text);
	}
	ARRAY_FOREACH (path, status->duplicates)
		TABLE_ROW(&table, TONE_BAD, "Duplicate", *path);
	add_row(&table, TONE_PENDING, "Hold", describe_hold, status);
	add_row(&table, status->mirror_is_current && status->health == HEALTH_HEALTHY ? TONE_GOOD : TONE_BAD,
	        "Mirror pod", describe_mirror, status);
	add_row(&table, TONE_PENDING, "Blocking", describe_installers, status);
	add_row(&table, TONE_BAD, "Installer", describe_failed_installer, status);
	TABLE_ROW(&table, TONE_PLAIN, "Next step", status->next_step.data);
	table_print(&table, "  ");
}

static void put_history(struct json_writer *json, const struct pod_status *status)
{
	json_begin_array(json, "history");
	ARRAY_FOREACH (revision, status->pod.on_disk) {
		const struct recorded_revision *entry = record_find(&status->pod.record, *revision);

		json_begin_object(json, NULL);
		json_put_revision(json, "revision", *revision);
		json_put_string(json, "source", entry ? source_name(entry->source) : NULL);
		json_put_string(json, "installed",
		                entry && entry->installed_at ? timestamp_text(entry->installed_at).text
		                                             : NULL);
		json_put_string(json, "confirmed",
		                entry && entry->confirmed_at ? timestamp_text(entry->confirmed_at).text
		                                             : NULL);
		json_put_bool(json, "damaged", revisions_contain(&status->damaged, *revision));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_cluster(struct json_writer *json, const struct pod_status *status)
{
	if (status->mirror) {
		json_begin_object(json, "mirror");
		json_put_string(json, "name", status->mirror->name);
		json_put_revision(json, "revision", parse_number(pod_label(status->mirror, "revision")));
		json_put_bool(json, "current", status->mirror_is_current);
		json_put_string(json, "health", health_name(status->health));
		json_put_string(json, "reason", status->health_reason.data);
		json_end_object(json);
	} else {
		json_put_string(json, "mirror", NULL);
	}
	/* Not an empty list, which would say that nothing blocks. */
	if (!status->cluster_seen) {
		json_put_string(json, "blocking", NULL);
		return;
	}
	json_begin_array(json, "blocking");
	ARRAY_FOREACH (pod, status->installers.pods)
		if (pod->verdict == INSTALLER_BLOCKING)
			json_put_string(json, NULL, pod->name);
	json_end_array(json);
}

static void put_pod(struct json_writer *json, const struct pod_status *status)
{
	json_begin_object(json, NULL);
	json_put_string(json, "pod", status->pod.name);
	json_put_revision(json, "revision", status->pod.live.version.revision);
	json_put_bool(json, "confirmed", history_is_confirmed(&status->pod));
	json_put_revision(json, "last_good", status->last_good);
	json_put_revision(json, "rollback_target", status->rollback_target);
	json_put_string(json, "hold", status->hold.reason);
	json_begin_array(json, "drift");
	ARRAY_FOREACH (finding, status->drift)
		json_put_string(json, NULL, finding->path);
	json_end_array(json);
	json_put_strings(json, "duplicates", &status->duplicates);
	put_history(json, status);
	put_cluster(json, status);
	json_put_string(json, "failed_installer",
	                status->failed_installer ? status->failed_installer->name : NULL);
	json_put_string(json, "error", status->unreadable.code ? status->unreadable.message : NULL);
	json_put_string(json, "next_step", status->next_step.data);
	json_end_object(json);
}

static void print_status(struct invocation *invocation, const struct node_status *status)
{
	const char *problem = status->cluster_problem.code ? status->cluster_problem.message : NULL;

	if (invocation->json) {
		struct json_writer *json = result_begin_listing(invocation);

		json_put_string(json, "node", invocation->session.node);
		json_put_string(json, "cluster_error", problem);
		json_begin_array(json, "static_pods");
		ARRAY_FOREACH (pod, status->pods)
			put_pod(json, *pod);
		json_end_array(json);
		return;
	}
	if (status->pods.count == 0)
		print_line(TONE_PLAIN, "There is no static pod in %s or %s.", invocation->layout.manifest_dir,
		           invocation->layout.resource_dir);
	ARRAY_FOREACH (pod, status->pods) {
		fputs(pod == status->pods.items ? "" : "\n", stdout);
		print_pod(*pod, invocation->session.node);
	}
}

static bool is_shown_as_duplicate(const struct node_status *status, const char *path)
{
	ARRAY_FOREACH (pod, status->pods)
		if (strings_contain(&(*pod)->duplicates, path))
			return true;
	return false;
}

static void warn_of_gaps(struct invocation *invocation, const struct node_status *status)
{
	struct report *report = &invocation->report;

	if (!status->has_manifest_dir)
		report_warning(report, "%s does not exist; check --pod-manifest-dir",
		               invocation->layout.manifest_dir);
	ARRAY_FOREACH (path, status->other_manifests)
		if (!is_shown_as_duplicate(status, *path))
			report_warning(
			        report,
			        "the kubelet also runs %s, which is not shown: its name does not end in .yaml",
			        *path);
	if (status->cluster_problem.code)
		report_warning(report, "this is only what the disk says: %s",
		               status->cluster_problem.message);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct status_options *options = invocation->options;
	AUTO(status_clear) struct node_status status = {0};
	bool online = !options->offline;

	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;
	invocation_find_node(invocation, online ? &status.cluster_problem : err);
	if (status_read_disk(&invocation->layout, options->pod, &status, err) < 0 ||
	    (online && status.pods.count > 0 &&
	     status_ask_cluster(&invocation->session, invocation->deadline, &status, err) < 0))
		return -1;

	int outcome = status_conclude(&status, err);
	print_status(invocation, &status);
	warn_of_gaps(invocation, &status);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Look at the whole node", .command = "installer-guard status"},
        {.purpose = "One pod, without the API server",
         .command = "installer-guard status --pod etcd-pod --offline"},
        {0},
};

const struct command status_command = {
        .name = "status",
        .summary = "Show what is on disk, what the cluster sees, and the next step",
        .description =
                "For each static pod: the live revision and its history, damaged or edited files, duplicate manifests, any hold, the mirror pod, blocking installers, and what to do next. With the API server down, it answers within three seconds with what the disk says. Exits with 1 if there is drift.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct status_options),
        .run = run,
};
