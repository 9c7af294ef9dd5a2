/* What commands share in writing to standard output. */
#include <inttypes.h>
#include <unistd.h>

#include "command.h"

struct json_writer *result_begin(struct invocation *invocation, enum state success, int outcome,
                                 const struct error *err)
{
	struct json_writer *json = &invocation->result;

	json_begin_object(json, NULL);
	json_put_string(json, "result", state_name(outcome < 0 ? state_of_failure(err->code) : success));
	if (invocation->options.dry_run)
		json_put_bool(json, "dry_run", true);
	return json;
}

void result_finish(struct invocation *invocation, const struct error *err)
{
	struct json_writer *json = &invocation->result;

	if (!TAKE(invocation->json))
		return;
	if (err && json->depth == 0)
		result_begin(invocation, STATE_FAILED, -1, err);
	if (err) {
		json_put_string(json, "error", err->message);
		json_put_string(json, "advice", text_or(err->advice, NULL));
	}
	if (json->depth > 0)
		json_end_object(json);
	fputs(buffer_text(&json->out), stdout);
	fflush(stdout);
	json_writer_clear(json);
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
	struct revision_text out = {"-"};

	if (revision != NO_REVISION)
		snprintf(out.text, sizeof out.text, "%" PRId64, revision);
	return out;
}

void result_begin_pod(struct json_writer *json, const char *namespace, const char *name, const char *reason)
{
	json_begin_object(json, NULL);
	json_put_string(json, "namespace", namespace);
	json_put_string(json, "name", name);
	json_put_string(json, "reason", reason);
}

void print_line(enum tone tone, const char *format, ...)
{
	AUTO(buffer_clear) struct buffer line = {0};
	bool coloured = tone != TONE_PLAIN && has_colour(STDOUT_FILENO);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	append_printable(&line, text);
	printf("%s%s%s\n", coloured ? tone_start(tone) : "", buffer_text(&line), coloured ? TONE_END : "");
}

void print_changes(struct invocation *invocation, const struct commit *commit)
{
	static const char *const actions[] = {
	        [CHANGE_ADD] = "add", [CHANGE_REPLACE] = "change", [CHANGE_REMOVE] = "remove"};
	struct json_writer *json = &invocation->result;
	struct table table = {0};

	if (invocation->json) {
		json_begin_array(json, "changes");
		ARRAY_FOREACH (change, commit->changes) {
			json_begin_object(json, NULL);
			json_put_string(json, "action", actions[change->kind]);
			json_put_string(json, "path", change->path);
			json_end_object(json);
		}
		json_end_array(json);
	} else if (commit->dry_run) {
		print_line(TONE_PLAIN, "Revision %s of %s would %s",
		           revision_text(commit->version.revision).text, invocation->options.pod,
		           commit->changes.count > 0 ? "be made live:" : "change no file.");
		ARRAY_FOREACH (change, commit->changes)
			TABLE_ROW(&table, change->kind == CHANGE_ADD ? TONE_GOOD : TONE_PENDING,
			          actions[change->kind], change->path);
		table_print(&table, "  ");
	}
}

void print_outcomes(struct invocation *invocation, const struct outcomes *outcomes, int outcome,
                    const char *if_none)
{
	struct json_writer *json = &invocation->result;
	struct table table = {0};

	if (outcomes->pods.count == 0 && outcome == 0)
		report_detail(&invocation->report, 0, "%s", if_none);
	if (!invocation->json) {
		if (outcomes->pods.count > 0)
			TABLE_ROW(&table, TONE_PLAIN, "ACTION", "NAMESPACE", "POD", "REASON");
		ARRAY_FOREACH (pod, outcomes->pods)
			TABLE_ROW(&table, state_info(pod->state)->tone, state_name(pod->state),
			          pod->namespace, pod->pod, pod->reason);
		table_print(&table, "");
		return;
	}
	json_begin_object(json, NULL);
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, outcomes->pods) {
		result_begin_pod(json, pod->namespace, pod->pod, pod->reason);
		json_put_string(json, "action", state_name(pod->state));
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_installers_table(const struct installer_list *installers)
{
	static const enum tone tones[] = {[INSTALLER_TERMINATED] = TONE_GOOD,
	                                  [INSTALLER_BLOCKING] = TONE_BAD,
	                                  [INSTALLER_NEWER] = TONE_PENDING,
	                                  [INSTALLER_SELF] = TONE_PLAIN,
	                                  [INSTALLER_IGNORED] = TONE_PLAIN};
	struct table table = {0};

	if (installers->pods.count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "VERDICT", "POD", "REVISION", "REASON");
	ARRAY_FOREACH (pod, installers->pods)
		TABLE_ROW(&table, tones[pod->verdict], installer_verdict_name(pod->verdict), pod->name,
		          revision_text(pod->revision).text, pod->reason);
	table_print(&table, "");
}

void print_installers(struct invocation *invocation, const struct installer_list *installers, int outcome,
                      const struct error *err)
{
	/* After any other failure, the installers is partial or out of date. */
	if (outcome < 0 && err->code != FAILURE_BLOCKED && err->code != FAILURE_SUPERSEDED)
		return;
	if (!invocation->json) {
		print_installers_table(installers);
		return;
	}

	struct json_writer *json = result_begin(invocation, STATE_CLEAR, outcome, err);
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
