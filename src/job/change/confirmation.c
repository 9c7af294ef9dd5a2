/* Joins the observer of a static pod to the policies that judge it. */
#include "guard/job/change/confirmation.h"

#include <inttypes.h>
#include <stdio.h>

#include "guard/base/file.h"
#include "guard/policy/mirror.h"

/*
 * A pod that is older than an edit by hand is not that edit's pod. If our commit undoes the edit, the new pod
 * has that very hash again, and must not be taken for the one that was replaced.
 */
static void note_hash(struct commit *commit, const struct live_manifest *live, const char *hash, msec_t seen)
{
	bool predates_edit = live->exists && !live->activation && seen && seen < modified_at(&live->status);

	commit->mirror_known = true;
	snprintf(commit->mirror_hash, sizeof commit->mirror_hash, "%s", hash && !predates_edit ? hash : "");
}

int confirmation_note_old_pod(struct session *session, const struct manifest *manifest,
                              const struct live_manifest *live, bool ask_server, struct deadline deadline,
                              struct commit *commit, struct error *err)
{
	AUTO_FREE char *name = manifest_mirror_name(manifest, session->node);
	const struct sandbox_query on_node = {.namespace = manifest->namespace, .name = name};
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};

	if (session_list_sandboxes(session, &on_node, deadline, &sandboxes, err) < 0)
		return -1;
	if (sandboxes.list.count > 0)
		note_hash(commit, live, sandboxes.list.items[0].config_hash,
		          sandboxes.list.items[0].config_seen);
	if (!ask_server)
		return 0;

	const struct query on_server = {
	        .namespace = manifest->namespace, .name = name, .node = session->node};
	AUTO(pod_set_clear) struct pod_set mirrors = {0};
	const struct pod_sink sink = pod_set_sink(&mirrors);
	if (pod_list(session->client, &on_server, &sink, deadline, err) < 0)
		return -1;

	if (mirrors.count > 0)
		note_hash(commit, live, mirrors.items[0]->annotations.config_hash,
		          mirror_seen_at(mirrors.items[0]));
	else if (sandboxes.list.count == 0)
		note_hash(commit, live, NULL, 0);
	return 0;
}

void confirmation_start(struct confirmation *confirmation, struct session *session,
                        const struct watch_options *options, const struct snapshot *snapshot)
{
	const struct evidence_sources sources = {
	        .client = session->client,
	        .watch_options = *options,
	        .runtime = session->runtime,
	        .node = session->node,
	};

	confirmation_clear(confirmation);
	confirmation->session = session;
	confirmation->version = snapshot->live.version;
	confirmation->written_at = modified_at(&snapshot->live.status);
	confirmation->progress = trial_progress_new(instant_now());
	static_pod_watch_open(&confirmation->pod, &sources, snapshot);
}

void confirmation_clear(struct confirmation *confirmation)
{
	static_pod_watch_clear(&confirmation->pod);
	*confirmation = (struct confirmation){0};
}

bool confirmation_follows(const struct confirmation *confirmation, const struct snapshot *snapshot)
{
	return version_equal(&confirmation->version, &snapshot->live.version) &&
	       confirmation->written_at == modified_at(&snapshot->live.status);
}

int confirmation_look(struct confirmation *confirmation, const struct trial_rules *rules,
                      struct deadline deadline, struct trial_decision *decision, msec_t *wake,
                      struct error *err)
{
	struct static_pod_watch *pod = &confirmation->pod;

	if (static_pod_watch_update(pod, deadline, wake, err) < 0)
		return -1;
	if (pod->runtime_problem.code)
		report_warning(confirmation->session->report, "%s", pod->runtime_problem.message);

	struct instant now = instant_now();
	confirmation->readiness = readiness_judge(&pod->evidence, now.wall);
	trial_progress_note(&confirmation->progress, &confirmation->readiness, now.monotonic);
	*decision = trial_decide(rules, &confirmation->progress, &confirmation->readiness, now.monotonic);

	if (decision->action == TRIAL_LOOK_AFRESH)
		watch_ask_again(&pod->mirror.watch);
	if (confirmation->readiness.changes_at != NEVER)
		*wake = earlier(*wake, now.monotonic + confirmation->readiness.changes_at - now.wall);
	*wake = earlier(*wake, decision->look_again_at);
	return 0;
}

void confirmation_describe(const struct confirmation *confirmation, msec_t ready_for, struct buffer *out)
{
	buffer_puts(out, confirmation->readiness.reason);
	if (confirmation->readiness.state == POD_WELL)
		buffer_printf(out, ", and must stay so for %s", duration_text(ready_for).text);
}

void confirmation_report_ready(const struct confirmation *confirmation, const char *pod, msec_t ready_for)
{
	struct report *report = confirmation->session->report;
	AUTO_FREE char *reason =
	        xformat("%s has been Healthy for %s", confirmation->pod.name, duration_text(ready_for).text);
	const struct notice notice = {
	        .state = STATE_READY, .namespace = confirmation->pod.namespace, .pod = pod, .reason = reason};
	int64_t usual_revision = report->revision;

	report->revision = confirmation->version.revision;
	report_state(report, &notice, "revision %" PRId64 " of %s: %s", report->revision, pod, reason);
	report->revision = usual_revision;
}
