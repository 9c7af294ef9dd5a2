/* installer-guard history: a static pod's revisions, and how each ended. */
#include <inttypes.h>

#include "cli/output.h"
#include "guard/job/status/revision_list.h"

static struct author author_of(const struct listed_revision *listed)
{
	if (listed->installed)
		return listed->installed->author;
	if (listed->recorded && listed->recorded->source != SOURCE_FOUND)
		return (struct author){.cause = "install"};
	return (struct author){.cause = "found"};
}

static void put_time(struct json_writer *json, const char *key, msec_t time)
{
	json_put_string(json, key, time > 0 ? timestamp_text(time).text : NULL);
}

static void put_rollback(struct json_writer *json, const char *key, const struct history_entry *entry)
{
	if (!entry) {
		json_put_string(json, key, NULL);
		return;
	}
	json_begin_object(json, key);
	put_time(json, "at", entry->at);
	json_put_string(json, "user", entry->author.user);
	json_put_bool(json, "automatic", !entry->author.cause);
	json_end_object(json);
}

static void put_revision(struct json_writer *json, const struct listed_revision *listed)
{
	const struct recorded_revision *recorded = listed->recorded;
	struct author author = author_of(listed);

	json_begin_object(json, NULL);
	json_put_revision(json, "revision", listed->revision);
	json_put_string(json, "source", recorded ? source_name(recorded->source) : NULL);
	put_time(json, "installed", recorded ? recorded->installed_at : 0);
	put_time(json, "confirmed", recorded ? recorded->confirmed_at : 0);
	json_put_bool(json, "damaged", listed->damaged);
	json_put_bool(json, "live", listed->is_live);
	json_put_string(json, "user", author.user);
	json_put_string(json, "cause", author.cause);
	json_put_string(json, "origin", author.origin);
	json_put_string(json, "outcome", revision_outcome_name(listed->outcome));
	json_put_string(json, "reason", listed->failure.failure.reason);
	json_put_strings(json, "log", &listed->failure.log);
	put_rollback(json, "rolled_back", listed->left);
	put_rollback(json, "restored", listed->restored);
	json_end_object(json);
}

static void put_list(struct invocation *invocation, const struct revision_list *list)
{
	struct json_writer *json = result_begin_listing(invocation);

	json_put_string(json, "pod", list->disk.snapshot.name);
	json_put_bool(json, "edited", history_is_edited(&list->disk.snapshot));
	json_begin_array(json, "revisions");
	ARRAY_FOREACH (listed, list->revisions)
		put_revision(json, listed);
	json_end_array(json);
}

static void add_row(struct table *table, const struct listed_revision *listed)
{
	static const enum tone tones[] = {
	        [OUTCOME_UNKNOWN] = TONE_PLAIN,       [OUTCOME_READY] = TONE_GOOD,
	        [OUTCOME_UNCONFIRMED] = TONE_PENDING, [OUTCOME_ROLLED_BACK] = TONE_BAD,
	        [OUTCOME_ON_TRIAL] = TONE_PENDING,
	};
	AUTO(buffer_clear) struct buffer revision = {0}, cause = {0};
	struct author author = author_of(listed);
	msec_t at = listed->recorded ? listed->recorded->installed_at : 0;

	buffer_printf(&revision, "%" PRId64, listed->revision);
	if (listed->is_live)
		buffer_puts(&revision, " (live)");
	if (listed->damaged)
		buffer_puts(&revision, " (damaged)");
	buffer_puts(&cause, text_or(author.cause, "-"));
	if (author.origin)
		buffer_printf(&cause, " %s", author.origin);
	if (listed->installed)
		at = listed->installed->at;

	TABLE_ROW(table, tones[listed->outcome], revision.data, at > 0 ? timestamp_text(at).text : NULL,
	          author.user, revision_outcome_name(listed->outcome), cause.data);
}

static void print_ending(const struct listed_revision *listed)
{
	const struct history_entry *left = listed->left;
	const char *reason = listed->failure.failure.reason;

	if (reason) {
		print_line(TONE_PLAIN, "%s", "");
		print_line(TONE_BAD, "Revision %" PRId64 " failed its trial: %s", listed->revision, reason);
		ARRAY_FOREACH (line, listed->failure.log)
			print_line(TONE_PLAIN, "  | %s", *line);
	}
	if (left && left->author.cause) {
		print_line(TONE_PLAIN, "%s", "");
		print_line(TONE_PLAIN, "%s went back from revision %" PRId64 " to %" PRId64 " at %s.",
		           text_or(left->author.user, "Someone"), listed->revision, left->version.revision,
		           timestamp_text(left->at).text);
	}
}

static void print_list(const struct invocation *invocation, const struct revision_list *list)
{
	const struct snapshot *snapshot = &list->disk.snapshot;
	struct table table = {0};

	if (list->revisions.count == 0) {
		print_line(TONE_PLAIN,
		           "%s has no revisions yet. Its first change keeps the live manifest as one.",
		           snapshot->name);
		return;
	}

	TABLE_ROW(&table, TONE_PLAIN, "REVISION", "WHEN", "USER", "OUTCOME", "CAUSE");
	ARRAY_FOREACH (listed, list->revisions)
		add_row(&table, listed);
	table_print(&table, "");
	ARRAY_FOREACH (listed, list->revisions)
		print_ending(listed);

	if (history_is_edited(snapshot)) {
		print_line(TONE_PLAIN, "%s", "");
		print_line(TONE_PENDING, "Someone else has changed the live manifest since: see '%s'.",
		           our_command(&invocation->layout, "diff %s", snapshot->name).text);
	}
}

static int run(struct invocation *invocation, struct error *err)
{
	AUTO_FREE char *pod = NULL;
	AUTO(revision_list_clear) struct revision_list list = {0};

	if (invocation_pod(invocation, &pod, err) < 0)
		return -1;
	if (revision_list_read(&invocation->session, pod, &list, err) < 0)
		return -1;

	if (invocation->json)
		put_list(invocation, &list);
	else
		print_list(invocation, &list);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "See who changed the API server, and what came of it",
         .command = "installer-guard history kube-apiserver"},
        {0},
};

const struct command history_command = {
        .name = "history",
        .summary = "List a pod's revisions: when, by whom, and how each ended",
        .description =
                "Lists the revisions on disk: when each went live, who asked for it, from what, and how it ended. A failed trial comes with its container's last lines. Needs no API server.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .uses_manifests = true,
        .run = run,
};
