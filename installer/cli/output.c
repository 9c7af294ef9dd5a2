/* What commands share in writing to standard output. */
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/*
 * "result" comes first in the document, but is known last. So a command writes its members as if they
 * followed it, and result_finish() puts the head before them.
 */
struct json_writer *result_begin(struct invocation *invocation, enum state success)
{
	invocation->result = (struct result){
	        .begun = true,
	        .has_state = true,
	        .success = success,
	        .members = {.depth = 1, .needs_comma = true},
	};
	return result_members(invocation);
}

struct json_writer *result_begin_listing(struct invocation *invocation)
{
	invocation->result = (struct result){.begun = true, .members = {.depth = 1}};
	return result_members(invocation);
}

struct json_writer *result_members(struct invocation *invocation)
{
	return &invocation->result.members;
}

static void print_document_head(const struct invocation *invocation, const struct error *failure)
{
	AUTO(json_writer_clear) struct json_writer head = {0};

	json_begin_object(&head, NULL);
	if (invocation->result.has_state) {
		enum state state = invocation->result.success;

		if (failure)
			state = state_of_failure(failure->code);
		json_put_string(&head, "result", state_name(state));
		if (invocation->common.dry_run)
			json_put_bool(&head, "dry_run", true);
	}
	fputs(buffer_text(&head.out), stdout);
}

void result_finish(struct invocation *invocation, const struct error *failure)
{
	struct json_writer *members = result_members(invocation);

	if (!invocation->json)
		return;
	invocation->json = false;
	if (!invocation->result.begun && !failure)
		return;
	if (!invocation->result.begun)
		result_begin(invocation, STATE_FAILED);

	if (failure) {
		json_put_string(members, "error", failure->message);
		json_put_string(members, "advice", text_or(failure->advice, NULL));
	}
	json_end_object(members);
	print_document_head(invocation, failure);
	fputs(buffer_text(&members->out), stdout);
	fflush(stdout);
	json_writer_clear(members);
}

void result_begin_pod(struct json_writer *json, const char *namespace, const char *name, const char *reason)
{
	json_begin_object(json, NULL);
	json_put_string(json, "namespace", namespace);
	json_put_string(json, "name", name);
	json_put_string(json, "reason", reason);
}

void json_put_revision(struct json_writer *json, const char *key, int64_t revision)
{
	if (revision == NO_REVISION)
		json_put_string(json, key, NULL);
	else
		json_put_integer(json, key, revision);
}

struct revision_text revision_text(int64_t revision)
{
	struct revision_text out = {.text = "-"};

	if (revision != NO_REVISION)
		snprintf(out.text, sizeof out.text, "%" PRId64, revision);
	return out;
}

void print_line(enum tone tone, const char *format, ...)
{
	AUTO(buffer_clear) struct buffer printable = {0}, line = {0};
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);

	append_printable(&printable, text);
	append_in_tone(&line, STDOUT_FILENO, tone, buffer_text(&printable));
	puts(buffer_text(&line));
}

void print_diff(const struct strings *lines)
{
	ARRAY_FOREACH (line, *lines) {
		enum tone tone = TONE_PLAIN;

		if (**line == '+')
			tone = TONE_GOOD;
		else if (**line == '-')
			tone = TONE_BAD;
		print_line(tone, "%s", *line);
	}
	fflush(stdout);
}

static const struct {
	const char *action;
	enum tone tone;
} change_words[] = {
        [FILE_CHANGE_ADD] = {.action = "add", .tone = TONE_GOOD},
        [FILE_CHANGE_REPLACE] = {.action = "change", .tone = TONE_PENDING},
        [FILE_CHANGE_REMOVE] = {.action = "remove", .tone = TONE_PENDING},
};

static void put_changes(struct json_writer *json, const struct commit *commit)
{
	json_begin_array(json, "changes");
	ARRAY_FOREACH (change, commit->changes) {
		json_begin_object(json, NULL);
		json_put_string(json, "action", change_words[change->kind].action);
		json_put_string(json, "path", change->path);
		json_end_object(json);
	}
	json_end_array(json);
}

void print_changes(struct invocation *invocation, const char *pod, const struct commit *commit)
{
	struct revision_text revision = revision_text(commit->version.revision);
	struct table table = {0};

	if (invocation->json) {
		put_changes(result_members(invocation), commit);
		return;
	}
	if (!commit->dry_run)
		return;
	if (commit->changes.count == 0) {
		print_line(TONE_PLAIN, "Revision %s of %s would change no file.", revision.text, pod);
		return;
	}
	print_line(TONE_PLAIN, "Revision %s of %s would be made live:", revision.text, pod);
	ARRAY_FOREACH (change, commit->changes)
		TABLE_ROW(&table, change_words[change->kind].tone, change_words[change->kind].action,
		          change->path);
	table_print(&table, "  ");
}

void put_trial_outcome(struct json_writer *json, const struct trial_outcome *outcome)
{
	bool went_back = version_is_set(&outcome->went_back_to);

	if (went_back && outcome->recovery == RECOVERY_NOT_SEEN)
		json_put_string(json, "recovered", NULL);
	else if (went_back)
		json_put_bool(json, "recovered", outcome->recovery == RECOVERY_SEEN);
	if (went_back || outcome->log.count > 0)
		json_put_strings(json, "log", &outcome->log);
}

static void put_outcomes(struct json_writer *json, const struct outcomes *outcomes)
{
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, outcomes->pods) {
		result_begin_pod(json, pod->namespace, pod->pod, pod->reason);
		json_put_string(json, "action", state_name(pod->state));
		json_end_object(json);
	}
	json_end_array(json);
}

void print_outcomes(struct invocation *invocation, const struct outcomes *outcomes)
{
	struct table table = {0};

	if (invocation->json) {
		put_outcomes(result_begin_listing(invocation), outcomes);
		return;
	}
	if (outcomes->pods.count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "ACTION", "NAMESPACE", "POD", "REASON");
	ARRAY_FOREACH (pod, outcomes->pods)
		TABLE_ROW(&table, state_info(pod->state)->tone, state_name(pod->state), pod->namespace,
		          pod->pod, pod->reason);
	table_print(&table, "");
}

static void put_installers(struct invocation *invocation, const struct installer_list *installers)
{
	struct json_writer *json = result_begin(invocation, STATE_CLEAR);

	json_put_string(json, "node", invocation->session.node);
	json_put_string(json, "namespace", invocation->session.namespace);
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, installers->pods) {
		result_begin_pod(json, pod->namespace, pod->name, pod->reason);
		json_put_revision(json, "revision", pod->revision);
		json_put_string(json, "verdict", installer_verdict_name(pod->verdict));
		json_end_object(json);
	}
	json_end_array(json);
}

void print_installers(struct invocation *invocation, const struct installer_list *installers)
{
	static const enum tone tones[] = {
	        [INSTALLER_TERMINATED] = TONE_GOOD, [INSTALLER_BLOCKING] = TONE_BAD,
	        [INSTALLER_NEWER] = TONE_PENDING,   [INSTALLER_SELF] = TONE_PLAIN,
	        [INSTALLER_IGNORED] = TONE_PLAIN,
	};
	struct table table = {0};

	if (invocation->json) {
		put_installers(invocation, installers);
		return;
	}
	if (installers->pods.count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "VERDICT", "POD", "REVISION", "REASON");
	ARRAY_FOREACH (pod, installers->pods)
		TABLE_ROW(&table, tones[pod->verdict], installer_verdict_name(pod->verdict), pod->name,
		          revision_text(pod->revision).text, pod->reason);
	table_print(&table, "");
}

/* The trial's answer to a check takes the place of the rehearsal's. */
static void put_checks(struct json_writer *json, const struct install *install)
{
	const struct checks *of_trial = &install->trial.checkup.answers;
	AUTO(strings_clear) struct strings asked_again = {0};
	AUTO(checks_clear) struct checks all = {0};

	ARRAY_FOREACH (answer, of_trial->list)
		strings_add_once(&asked_again, answer->name);
	ARRAY_FOREACH (answer, install->checks.list)
		if (!strings_contain(&asked_again, answer->name))
			checks_add_copy(&all, answer);
	ARRAY_FOREACH (answer, of_trial->list)
		checks_add_copy(&all, answer);
	checks_write_json(&all, json);
}

void print_install(struct invocation *invocation, const char *pod, int64_t revision,
                   const struct install *install)
{
	const struct commit *commit = &install->commit;
	const struct trial_outcome *trial = &install->trial.outcome;
	int64_t ours = version_is_set(&commit->version) ? commit->version.revision : revision;

	if (invocation->json) {
		struct json_writer *json = result_begin(invocation, install->state);

		json_put_string(json, "pod", pod);
		if (version_is_set(&trial->went_back_to)) {
			json_put_revision(json, "revision", trial->went_back_to.revision);
			json_put_revision(json, "from_revision", ours);
		} else {
			json_put_revision(json, "revision", ours);
		}
		json_put_bool(json, "changed", install->committed && commit->changed);
		put_trial_outcome(json, trial);
		put_checks(json, install);
	}

	/* The changes of a commit that failed did not all happen. */
	if (install->committed)
		print_changes(invocation, pod, commit);
}
