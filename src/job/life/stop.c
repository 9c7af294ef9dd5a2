/* The steps of `stop` and `remove`. Start reading at stop_run(), at the end. */
#include "guard/job/life/stop.h"

#include <inttypes.h>

#include "guard/base/loop.h"
#include "guard/job/change/handover.h"
#include "guard/job/change/turn_wait.h"
#include "guard/job/life/adopt.h"
#include "guard/kube/pods.h"
#include "guard/model/probe.h"
#include "guard/policy/change/peers.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"
#include "guard/store/monitor_lock.h"
#include "guard/store/removal_file.h"

#define SERVER_PATIENCE SECONDS(10)
#define SERVER_PATIENCE_IN_OUTAGE SECONDS(2)
#define LOOK_INTERVAL 500
/* Besides the grace period. A kubelet whose API server is going away can hang on it for a minute. */
#define TIME_TO_NOTICE MINUTES(2)

/* It must stay in place. */
struct stop {
	struct session *session;
	struct stop_request request;
	struct stop_result *result;

	/* The pod as we first saw it. */
	struct disk seen;
	/* The live manifest or, if that is gone or no Pod, the last revision's. It may be zero. */
	struct bundle identity;
	char *selector;
	struct verdict works;
	struct guard guard;
	struct turn turn;
};

static void stop_clear(struct stop *stop)
{
	guard_clear(&stop->guard);
	free(stop->selector);
	bundle_clear(&stop->identity);
	disk_clear(&stop->seen);
}

void stop_result_clear(struct stop_result *result)
{
	commit_clear(&result->commit);
}

static int read_pod(struct stop *stop, struct error *err)
{
	const struct snapshot *snapshot = &stop->seen.snapshot;
	const struct layout *layout = stop->session->layout;
	AUTO(strings_clear) struct strings duplicates = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	if (disk_check_known(layout, stop->request.pod, err) < 0 ||
	    disk_read(layout, stop->request.pod, &stop->seen, err) < 0)
		return -1;
	if (snapshot->live.manifest.name)
		buffer_append(&text, snapshot->live.text.data, snapshot->live.text.size);
	else if (revision_read_manifest(&stop->seen.store, snapshot, history_edited_from(snapshot), &text,
	                                &ignored) != LOOKUP_FOUND)
		return 0;
	if (bundle_read_plain(&stop->identity, &text, &ignored) < 0)
		return 0;

	if (snapshot->live.manifest.revision_label)
		report_warning(stop->session->report,
		               "an operator manages %s, and its next revision will start it again",
		               snapshot->name);
	if (inspect_duplicates(&stop->seen.store, snapshot->live_name, &stop->identity.main, &duplicates,
	                       err) < 0)
		return -1;
	if (duplicates.count == 0)
		return 0;
	error_set(err, FAILURE_GENERAL, "%s defines the same pod, so the kubelet would go on running it",
	          duplicates.items[0]);
	return fail_advising(err, "Nothing was changed. Move that file out of the directory");
}

/* Leaves the session with no client if we must, and may, do without the API server. */
static int open_sources(struct stop *stop, struct error *err)
{
	struct stop_request *request = &stop->request;
	struct session *session = stop->session;
	const struct manifest *live = &stop->seen.snapshot.live.manifest;
	enum pod_state service = POD_UNREADY;

	if (session_open_runtime(session, err) < 0)
		return -1;
	if (live->name && disruption_judge(session, &stop->seen.snapshot, NULL, &service, err) < 0)
		return -1;
	stop->selector = live->name ? peers_selector(live, live) : NULL;
	request->peers.selector = live->name ? request->peers.selector ?: stop->selector : NULL;
	request->peers.only_for_restart = true;

	bool needs_peers = request->peers.selector && !pod_state_is_down(service);
	msec_t patience = needs_peers ? SERVER_PATIENCE : SERVER_PATIENCE_IN_OUTAGE;
	if (request->offline)
		return 0;
	if (session_reach_server(session, earlier(patience, request->timeout), err) == 0)
		return session_default_namespace(session, err);

	/* Credentials that were named are meant to be used. */
	if (err->code >= FAILURE_SIGNAL || (!session->client && (session->kubeconfig || session->context)))
		return -1;
	bool is_external = needs_peers && !session->client && peers_are_an_external_etcd(session, live);
	client_close(&session->client);
	if (!needs_peers || is_external)
		return 0;
	error_set(err, FAILURE_API, "the peers of %s cannot be seen, so it may be the last that works: %s",
	          request->pod, err->message);
	return fail_advising(
	        err, "Nothing was changed. To stop it regardless, as for a restore of etcd, pass --offline");
}

/* Waits until no installer is at work on this node, it is our turn, and the peers can do without this pod. */
static int await_leave(struct stop *stop, struct deadline deadline, struct verdict *verdict,
                       struct error *err)
{
	const struct turn_request wanted = {.purpose = TURN_TO_INTERRUPT,
	                                    .peers = stop->request.peers,
	                                    .pod = stop->request.pod,
	                                    .bundle = &stop->identity,
	                                    .revision = NO_REVISION};
	struct guard_rules rules = stop->request.guard;
	struct session *session = stop->session;

	rules.static_pod = stop->request.pod;
	if (stop->identity.main.name)
		rules.second_namespace = session_second_namespace(session, &stop->identity.main);
	if (session->dry_run)
		rules.timing = (struct settle_rules){0};
	if (!stop->request.always_settles && !stop->identity.main.revision_label)
		rules.timing.settle = 0;
	guard_open(&stop->guard, session, &rules);

	/* etcd can be asked without the API server. */
	bool can_ask = session->client ||
	               (!stop->request.offline && program_of(&stop->identity.main) == PROGRAM_ETCD);

	/* A wait outdates what was seen before it. */
	for (bool waited = true; waited;) {
		waited = false;
		if (guard_wait(&stop->guard, deadline, verdict, err) < 0)
			return -1;
		if (verdict->kind == VERDICT_OK && can_ask && wanted.peers.selector &&
		    turn_wait(&stop->turn, session, &wanted, deadline, &waited, verdict, err) < 0)
			return -1;
		if (verdict->kind != VERDICT_OK || session->dry_run)
			return 0;
	}
	guard_suspend(&stop->guard);
	return turn_mark(&stop->turn, deadline, verdict, err);
}

static int judge_under_lock(struct stop *stop, struct disk *disk, struct verdict *verdict, struct error *err)
{
	monitor_lock_take(&disk->store, stop->request.pod, verdict, &stop->result->commit.warnings);
	if (verdict->kind == VERDICT_OK && hold_judge(&disk->store, stop->request.pod, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK)
		turn_judge_commit(&stop->turn, &disk->snapshot, verdict);
	if (verdict->kind == VERDICT_OK &&
	    !buffer_equal(&disk->snapshot.live.text, &stop->seen.snapshot.live.text)) {
		verdict_set(verdict, VERDICT_SUPERSEDED, "someone else has changed %s meanwhile",
		            disk->snapshot.live_name);
		verdict_advise(verdict, "Nothing was changed. Run again if it should still go");
	}
	return 0;
}

/*
 * The manifest becomes a revision before it goes, so whenever we are killed it is either live or can be
 * brought back. Its removal is the commit.
 */
static int take_manifest_out(struct stop *stop, struct deadline deadline, struct verdict *verdict,
                             struct error *err)
{
	struct session *session = stop->session;
	struct stop_result *result = stop->result;
	struct commit *commit = &result->commit;
	AUTO(disk_clear) struct disk disk = {0};
	const struct snapshot *snapshot = &disk.snapshot;
	AUTO(commit_clear)
	struct commit adoption = {
	        .dry_run = session->dry_run, .author = session->author, .terms.purpose = PLAN_TO_ADOPT};
	struct error problem = {0};

	if (disk_lock(session, stop->request.pod, deadline, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK && !session->dry_run &&
	    judge_under_lock(stop, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;

	const struct removal before = removal_file_read(&disk.store, snapshot);
	result->revision = history_edited_from(snapshot);
	result->is_removed = stop->request.for_good || (before.stands && !before.is_stop);
	result->changed = !before.stands || (before.is_stop && stop->request.for_good);
	if (snapshot->live.manifest.name) {
		if (adopt_commit(&disk, stop->works.kind == VERDICT_OK, &adoption, err) < 0)
			return -1;
		result->revision = adoption.version.revision;
	}

	commit->dry_run = session->dry_run;
	commit->author = session->author;
	commit->not_after = stop->turn.fence;
	commit->terms.purpose = stop->request.for_good ? PLAN_TO_REMOVE : PLAN_TO_STOP;
	if (result->changed && commit_removal(&disk.store, &disk.snapshot, commit, err) < 0) {
		if (!commit->was_too_late)
			return -1;
		turn_word_too_late(verdict);
		return 0;
	}
	result->committed = true;
	if (!session->dry_run &&
	    trial_files_end(&disk.store, stop->request.pod, &(struct trial_file){0}, &problem) < 0)
		strings_add(&commit->warnings, problem.message);
	/* A dry run has not adopted the manifest, and so takes it for one that no revision holds. */
	if (session->dry_run && snapshot->live.manifest.name)
		free(TAKE(commit->saved_path));
	return 0;
}

/* Sets `remains` to what is left of the pod, or to NULL. A sandbox that is ready may still get a new
 * container. */
static int look_for_pod(struct stop *stop, const char *name, const char **remains, struct error *err)
{
	struct session *session = stop->session;
	const char *namespace = stop->identity.main.namespace;
	const struct deadline deadline = deadline_in(SERVER_PATIENCE);
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	AUTO(pod_set_clear) struct pod_set mirrors = {0};
	const struct pod_sink sink = pod_set_sink(&mirrors);

	*remains = NULL;
	if (!runtime_present(session->runtime)) {
		if (pod_list(session->client, &(struct query){.namespace = namespace, .name = name}, &sink,
		             deadline, err) < 0)
			return -1;
		if (mirrors.count > 0)
			*remains = "its mirror pod is still there";
		return 0;
	}

	if (session_require_runtime(session, err) < 0 ||
	    runtime_list(session->runtime, &(struct sandbox_query){.namespace = namespace, .name = name},
	                 deadline.at, &sandboxes, err) < 0)
		return -1;
	ARRAY_FOREACH (sandbox, sandboxes.list)
		if (sandbox->ready || sandbox_live_container(sandbox))
			*remains = "the container runtime still runs it";
	return 0;
}

static int await_exit(struct stop *stop, struct verdict *verdict, struct error *err)
{
	struct session *session = stop->session;
	AUTO(pod_probes_clear) struct pod_probes spec = {0};
	const char *remains = "neither a container runtime nor the API server shows it";
	struct error problem = {0};

	/* The kubelet runs nothing from a file that is no Pod. */
	if (!stop->identity.main.name)
		return 0;

	AUTO_FREE char *name = manifest_mirror_name(&stop->identity.main, session->node);
	pod_probes_read(&stop->identity.main, &spec);
	const struct deadline deadline =
	        deadline_in(earlier(stop->request.timeout, spec.grace_period + TIME_TO_NOTICE));
	while (runtime_present(session->runtime) || session->client) {
		if (look_for_pod(stop, name, &remains, err) < 0) {
			if (error_keep(err, &problem) < 0)
				return -1;
			remains = problem.message;
		}
		if (!remains || deadline_passed(deadline) || problem.code == FAILURE_INPUT)
			break;

		report_state(
		        session->report,
		        &(struct notice){.state = STATE_WAITING, .pod = stop->request.pod, .reason = remains},
		        "for %s to exit", name);
		report_progress(session->report, remains, deadline.at);
		if (loop_sleep(earlier(monotonic_now() + LOOK_INTERVAL, deadline.at), err) < 0)
			return -1;
	}
	report_progress(session->report, NULL, 0);
	if (!remains)
		return 0;

	verdict_set(verdict, VERDICT_UNCONFIRMED,
	            "the manifest of %s is out, but its pod was not seen to exit: %s", stop->request.pod,
	            remains);
	verdict_advise(verdict,
	               "Leave its data alone until it has. See that the kubelet runs, and run this again");
	return 0;
}

static void report_done(const struct stop *stop)
{
	struct session *session = stop->session;
	const char *pod = stop->request.pod;
	struct notice notice = {.state = STATE_STOPPED, .pod = pod, .reason = "requested"};
	const char *undo = "start";

	if (stop->result->is_removed) {
		notice.state = STATE_REMOVED;
		undo = "rollback";
	}
	if (!stop->result->changed)
		notice.state = STATE_UNCHANGED;
	session->report->revision = stop->result->revision;
	if (stop->result->revision == NO_REVISION)
		report_state(session->report, &notice,
		             "%s has no manifest now, and no revision to come back with", pod);
	else
		report_state(session->report, &notice, "%s has exited; '%s' brings revision %" PRId64 " back",
		             pod, our_command(session->layout, "%s %s", undo, pod).text,
		             stop->result->revision);
}

/* A stand-in that an earlier handover has left would go on writing to etcd. With no manifest, it is ended. */
static int end_handover(struct session *session, const char *pod, struct verdict *verdict, struct error *err)
{
	enum handover_outcome outcome;
	struct verdict why;

	if (!handover_is_serving(session->layout, pod))
		return 0;
	if (handover_resume(session, 0, &outcome, &why, err) < 0)
		return -1;
	if (handover_is_serving(session->layout, pod)) {
		verdict_set(verdict, VERDICT_UNCONFIRMED, "the stand-in of a handover still serves for %s",
		            pod);
		verdict_advise(verdict, "Run this again once that handover's process has ended");
	}
	return 0;
}

int stop_run(struct session *session, const struct stop_request *request, struct stop_result *result,
             struct verdict *verdict, struct error *err)
{
	AUTO(stop_clear) struct stop stop = {.session = session, .request = *request, .result = result};
	struct verdict on_commit = {.kind = VERDICT_OK};

	*verdict = (struct verdict){.kind = VERDICT_OK};
	result->revision = NO_REVISION;
	if (read_pod(&stop, err) < 0 || open_sources(&stop, err) < 0)
		return -1;
	/* If it works, a change that `start` makes can fall back to it. */
	if (stop.seen.snapshot.live.manifest.name &&
	    adopt_look(session, &stop.seen, request->skipped_checks, &stop.works, err) < 0)
		return -1;

	/* A dry run finds the changes even if the real run would have to wait. */
	const struct deadline deadline = deadline_in(session->dry_run ? 0 : request->timeout);
	int outcome = await_leave(&stop, deadline, verdict, err);
	if (outcome == 0 && (verdict->kind == VERDICT_OK || session->dry_run))
		outcome = take_manifest_out(&stop, deadline, &on_commit, err);
	if (on_commit.kind != VERDICT_OK)
		*verdict = on_commit;
	disk_report_commit(session, &result->commit);
	if (session->dry_run)
		return outcome;
	if (!result->committed) {
		if (store_has_live_manifest(&stop.seen.store, request->pod))
			turn_release(&stop.turn);
		return outcome;
	}

	if (await_exit(&stop, verdict, err) < 0)
		return fail_advising(err, "The manifest is out. Run this again to see the pod exit");
	if (verdict->kind == VERDICT_OK && end_handover(session, request->pod, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	turn_release(&stop.turn);
	report_done(&stop);
	return 0;
}
