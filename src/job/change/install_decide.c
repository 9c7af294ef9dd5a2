/* Gathers the facts from which policy/change/change.c decides. Start reading at install_decide(), at the end.
 */
#include "internal.h"

#include <inttypes.h>

#include "guard/check/verify.h"
#include "guard/job/change/disruption.h"
#include "guard/job/change/in_place.h"
#include "guard/job/downgrade.h"
#include "guard/kube/pods.h"
#include "guard/policy/change/peers.h"
#include "guard/policy/change/rerun.h"

/* How long the API server gets to answer at all. An admin with a pod to repair should not be kept waiting. */
#define SERVER_PATIENCE SECONDS(10)
#define SERVER_PATIENCE_IN_OUTAGE SECONDS(2)

int install_choose_texts(struct install *install, struct disk *disk, struct error *err)
{
	const struct revision_source *source = &install->request.source;
	AUTO(bundle_files_clear) struct bundle_files stored = {0};

	if (install_is_plain(install))
		return 0;
	if (revision_examine(&disk->store, &disk->snapshot, source->revision, err) < 0)
		return -1;
	revision_read_copies(&disk->store, source->pod, source->revision,
	                     &install->bundle.secondary_manifests, &stored);
	return rerun_choose_texts(&disk->snapshot, source->revision, &stored, &install->bundle, err);
}

/* The commit would refuse these too, but only after a rehearsal and a turn. */
static int refuse_by_disk(struct install *install, struct error *err)
{
	const struct install_request *request = &install->request;
	AUTO(commit_clear)
	struct commit commit = {.dry_run = true, .side_files = request->validation.side_files};
	AUTO(disk_clear) struct disk disk = {0};

	if (validate_uid(&request->validation, request->manifest_file, &install->bundle.main,
	                 &install->before.snapshot.live.manifest, err) < 0)
		return -1;
	if (!request->finds_out)
		return 0;
	if (disk_read(install->session->layout, request->source.pod, &disk, err) < 0)
		return -1;
	return commit_plain(&disk.store, &disk.snapshot, &install->bundle, &commit, err);
}

static int refuse_downgrade(const struct install *install, struct release floor, struct error *err)
{
	const struct release next = release_of(&install->bundle.main);

	if (!release_is_before(next, floor))
		return 0;
	error_set(err, FAILURE_INPUT,
	          "%s is a downgrade of %s from %" PRId64 ".%" PRId64 ", which has run here, to %" PRId64
	          ".%" PRId64,
	          install->request.manifest_file, install->request.source.pod, floor.major, floor.minor,
	          next.major, next.minor);
	if (install->request.finds_out && !install->request.allows_downgrade)
		return fail_advising(
		        err,
		        "Nothing was changed. If the file is from before an upgrade, make the change again in the live manifest; to downgrade on purpose, pass --allow-downgrade");
	report_warning(install->session->report, "%s", err->message);
	return 0;
}

/* An API server closes its port as soon as it is told to stop, and then runs on for half a minute. */
static bool is_being_replaced(struct session *session, const struct snapshot *snapshot)
{
	const struct evidence_sources sources = {.runtime = session->runtime, .node = session->node};
	AUTO(static_pod_watch_clear) struct static_pod_watch pod = {0};
	struct error ignored = {0};
	msec_t wake = NEVER;

	if (program_of(&snapshot->live.manifest) != PROGRAM_API_SERVER)
		return false;
	static_pod_watch_open(&pod, &sources, snapshot);
	static_pod_watch_update(&pod, deadline_in(SERVER_PATIENCE_IN_OUTAGE), &wake, &ignored);
	return readiness_judge(&pod.evidence, wall_now()).old_pod_runs;
}

/* Leaves the session with no client if we must, and may, do without the API server. */
static int open_server(struct install *install, bool restarts_pod, struct change_facts *facts, msec_t timeout,
                       struct error *err)
{
	struct session *session = install->session;
	bool is_leaving = restarts_pod && !facts->pod_is_down && is_being_replaced(session, facts->snapshot);
	msec_t patience = facts->pod_is_down || is_leaving ? SERVER_PATIENCE_IN_OUTAGE : SERVER_PATIENCE;

	if (session_reach_server(session, earlier(patience, timeout), err) == 0)
		return session_default_namespace(session, err);

	/* Credentials that were named are meant to be used. */
	bool was_named = session->kubeconfig || session->context;
	if (err->code >= FAILURE_SIGNAL || (!session->client && was_named))
		return -1;

	facts->pod_is_down |= is_leaving;
	/* A pod that has failed its checks may be the reason why there is no server, although it passes its
	 * probes. */
	bool has_failed = facts->earlier && facts->earlier->phase == CHANGE_FAILED &&
	                  !history_is_confirmed(facts->snapshot);
	bool needs_peers =
	        install->request.peers.selector && restarts_pod && !facts->pod_is_down && !has_failed;
	if (needs_peers && !session->client &&
	    peers_are_an_external_etcd(session, &facts->snapshot->live.manifest)) {
		report_warning(
		        session->report,
		        "no turn is taken, as this host has no API server: change one member of etcd at a time");
		return 0;
	}

	if (needs_peers) {
		error_set(
		        err, FAILURE_API,
		        "%s is not seen to be down, and its peers cannot be seen, so a restart might take down the last one: %s",
		        install->request.source.pod, err->message);
	} else if (!runtime_present(session->runtime)) {
		error_set(err, FAILURE_API,
		          "neither a container runtime nor the API server can confirm the change: %s",
		          err->message);
	} else {
		report_warning(session->report, "going on with this node's evidence alone: %s", err->message);
		client_close(&session->client);
		return 0;
	}
	return fail_advising(
	        err,
	        "Nothing was changed. Find out what is wrong with '%s', or pass --offline to go ahead regardless",
	        our_command(session->layout, "status").text);
}

/* Finds out what `install` must be told: who the peers are, and what can confirm the change. */
static int find_out(struct install *install, bool restarts_pod, struct change_facts *facts, msec_t timeout,
                    struct error *err)
{
	struct install_request *request = &install->request;
	struct session *session = install->session;
	const struct manifest *live = &facts->snapshot->live.manifest;

	if (live->revision_label)
		report_warning(session->report,
		               "an operator manages %s, and its next revision will replace this change",
		               request->source.pod);

	install->selector = peers_selector(live, &install->bundle.main);
	request->peers.selector = text_or(request->peers.selector, install->selector);
	request->peers.only_for_restart = true;
	if (!request->offline && open_server(install, restarts_pod, facts, timeout, err) < 0)
		return -1;
	request->terms.confirms = session->client || runtime_present(session->runtime);
	if (session->client)
		return 0;

	/* etcd can be asked without the API server. */
	if (request->offline || program_of(live) != PROGRAM_ETCD)
		request->peers.selector = NULL;
	if (runtime_present(session->runtime) && session_require_runtime(session, err) < 0)
		return fail_within(err,
		                   "with no API server, only the container runtime can confirm the change");
	return 0;
}

/* With no runtime, the mirror pod is the only evidence. Only a trial needs the right to see it. */
static int look_at_mirror(struct install *install, struct deadline deadline, struct change_facts *facts,
                          struct error *err)
{
	struct session *session = install->session;
	const struct manifest *manifest = &install->bundle.main;
	AUTO_FREE char *name = manifest_mirror_name(manifest, session->node);
	const struct query query = {.namespace = manifest->namespace, .name = name, .node = session->node};
	AUTO(pod_set_clear) struct pod_set mirrors = {0};
	const struct pod_sink sink = pod_set_sink(&mirrors);
	enum pod_state service;

	if (runtime_present(session->runtime) || !session->client || !install->request.terms.confirms ||
	    !facts->snapshot->live.exists)
		return 0;
	if (pod_list(session->client, &query, &sink, deadline, err) < 0)
		return -1;
	if (disruption_judge(session, facts->snapshot, pod_set_find(&mirrors, manifest->namespace, name),
	                     &service, err) < 0)
		return -1;
	facts->pod_is_down = service == POD_FAILING;
	return 0;
}

static int look_at_dependencies(struct session *session, struct change_facts *facts, struct error *err)
{
	enum program need = program_info(program_of(&facts->snapshot->live.manifest))->needs;

	for (; need != PROGRAM_OTHER && !facts->dependency_is_down; need = program_info(need)->needs) {
		AUTO(disk_clear) struct disk disk = {0};
		enum pod_state service;
		struct error ignored = {0};

		if (disk_read(session->layout, program_info(need)->name, &disk, &ignored) < 0 ||
		    !disk.snapshot.live.exists)
			continue;
		if (disruption_judge(session, &disk.snapshot, NULL, &service, err) < 0)
			return -1;
		facts->dependency_is_down = pod_state_is_down(service);
	}
	return 0;
}

/* A new baseline would be that of the manifest on trial, in which whatever it has broken does not count. */
static void take_over_checks(struct install *install, struct stored_change *earlier)
{
	const struct checkup_options *options = &install->request.checks;
	struct stored_change *stored = &install->trial.stored;

	stored_change_clear(stored);
	stored->baseline = TAKE(earlier->baseline);
	ARRAY_FOREACH (name, options->skipped)
		strings_add_once(&stored->baseline.skipped, *name);

	/* An open trial keeps its command. One that has failed is over, and its command with it. */
	const char *verify = options->verify;
	if (!verify && install->change.kind == CHANGE_UNFINISHED)
		verify = earlier->verify;
	if (!strings_contain(&options->skipped, VERIFY_CHECK))
		stored->verify = xstrdup(verify);
}

int install_decide(struct install *install, struct deadline deadline, struct verdict *verdict,
                   struct error *err)
{
	const struct install_request *request = &install->request;
	struct session *session = install->session;
	struct disk *disk = &install->before;
	const struct live_manifest *live = &disk->snapshot.live;
	AUTO(stored_change_clear) struct stored_change earlier = {0};
	struct change_facts facts = {.snapshot = &disk->snapshot, .next = &install->bundle};
	bool is_first = !install->decided_at;

	*verdict = (struct verdict){.kind = VERDICT_OK};
	disk_clear(disk);
	if (disk_read(session->layout, request->source.pod, disk, err) < 0)
		return -1;
	if (request->based_on && !streq(request->based_on->hex, live->version.manifest.hex)) {
		verdict_set(verdict, VERDICT_SUPERSEDED,
		            "someone else has changed %s meanwhile, and this change would undo theirs",
		            disk->snapshot.live_name);
		verdict_advise(verdict,
		               "Nothing was changed. Start again from the manifest that is live now");
		return 0;
	}
	if (install_choose_texts(install, disk, err) < 0)
		return -1;
	if (refuse_by_disk(install, err) < 0)
		return -1;

	if (disk_read_change(disk, &earlier))
		facts.earlier = &earlier;

	bool restarts_pod =
	        request->terms.is_in_place || !manifest_same_pod(&live->manifest, &install->bundle.main);
	if (is_first && request->finds_out && session_open_runtime(session, err) < 0)
		return -1;
	if (request->terms.is_in_place && in_place_check(session, disk, err) < 0)
		return -1;
	if (restarts_pod) {
		enum pod_state service;

		facts.floor = downgrade_floor(session, &disk->snapshot);
		if (install_is_plain(install) && !request->terms.is_restart &&
		    refuse_downgrade(install, facts.floor, err) < 0)
			return -1;
		if (disruption_judge(session, &disk->snapshot, NULL, &service, err) < 0)
			return -1;
		facts.pod_is_down = pod_state_is_down(service);
	}
	if (is_first && request->finds_out &&
	    find_out(install, restarts_pod, &facts, deadline_length(deadline), err) < 0)
		return -1;
	if (restarts_pod && look_at_mirror(install, deadline, &facts, err) < 0)
		return -1;
	if (facts.pod_is_down && !history_has_worked(&disk->snapshot) &&
	    look_at_dependencies(session, &facts, err) < 0)
		return -1;

	int64_t last_working = history_last_working(&disk->snapshot);
	if (!snapshot_find_examined(&disk->snapshot, last_working) &&
	    revision_examine(&disk->store, &disk->snapshot, last_working, err) < 0)
		return -1;
	if (install_look_at_data(install, &facts, err) < 0)
		return -1;

	install->change = change_decide(&request->terms, &facts);
	install->decided_at = monotonic_now();
	install->keeps_baseline =
	        facts.earlier && !history_is_confirmed(&disk->snapshot) &&
	        (install->change.kind == CHANGE_UNFINISHED || install->change.kind == CHANGE_NOTHING);
	if (install->keeps_baseline)
		take_over_checks(install, &earlier);
	return 0;
}
