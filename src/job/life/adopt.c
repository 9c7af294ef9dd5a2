/* The pod is looked at first, with no lock. What was seen counts only if the same bytes are live under the
 * lock. */
#include "guard/job/life/adopt.h"

#include <inttypes.h>

#include "guard/base/loop.h"
#include "guard/check/cluster.h"
#include "guard/job/life/kubeadm.h"
#include "guard/observe/static_pod.h"
#include "guard/policy/readiness.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"

#define TIME_TO_LOOK SECONDS(3)
/* As long as a trial asks for by default. A program that crashes soon after its start looks well until then.
 */
#define LEAST_UPTIME SECONDS(10)

void adoptions_clear(struct adoptions *adoptions)
{
	arena_clear(&adoptions->arena);
	ARRAY_CLEAR(adoptions->list);
}

static msec_t uptime_of(const struct static_pod_evidence *evidence, const struct readiness *readiness)
{
	msec_t started = 0;

	if (readiness->sandbox) {
		ARRAY_FOREACH (container, readiness->sandbox->containers)
			started = later(started, container->started_at);
	} else if (evidence->mirror) {
		ARRAY_FOREACH (container, evidence->mirror->containers)
			started = later(started, container->started_at);
	}
	return wall_now() - started;
}

static int look_at_pod(struct session *session, const struct snapshot *snapshot, struct verdict *works,
                       struct error *err)
{
	const struct evidence_sources sources = {.client = session->client,
	                                         .watch_options = session_watch_options(session),
	                                         .runtime = session->runtime,
	                                         .node = session->node};
	const struct deadline to_look = deadline_in(TIME_TO_LOOK),
	                      to_last = deadline_in(TIME_TO_LOOK + LEAST_UPTIME);
	AUTO(static_pod_watch_clear) struct static_pod_watch pod = {0};

	static_pod_watch_open(&pod, &sources, snapshot);
	for (;;) {
		msec_t wake = monotonic_now() + SECONDS(1);

		if (static_pod_watch_update(&pod, deadline_in(TIME_TO_LOOK), &wake, err) < 0)
			return -1;

		const struct readiness readiness = readiness_judge(&pod.evidence, wall_now());
		bool is_well = readiness.state == POD_WELL;
		if (is_well && !readiness.needs_fresh_mirror &&
		    uptime_of(&pod.evidence, &readiness) >= LEAST_UPTIME)
			return 0;
		if (readiness.state == POD_FAILING || deadline_passed(is_well ? to_last : to_look)) {
			verdict_set(works, VERDICT_UNHEALTHY, "%s",
			            is_well ? "it has only just started" : readiness.reason);
			return 0;
		}

		if (readiness.needs_fresh_mirror && uptime_of(&pod.evidence, &readiness) >= LEAST_UPTIME)
			watch_ask_again(&pod.mirror.watch);
		if (static_pod_watch_arm(&pod, to_last, &wake, err) < 0 || loop_wait(wake, err) < 0)
			return -1;
	}
}

/* An API server passes its probes even if no client can use it. */
static int ask_as_a_client(struct session *session, const struct manifest *manifest,
                           const struct strings *skipped_checks, struct verdict *works, struct error *err)
{
	AUTO(component_clear) struct component server = component_of(manifest);
	AUTO(cluster_checker_clear) struct cluster_checker checker = {0};
	AUTO(baseline_clear) struct baseline unused = {0};
	AUTO(checks_clear) struct checks answers = {0};
	const struct cluster_target target = {.api_server = &server,
	                                      .kubeconfig = session->kubeconfig,
	                                      .context = session->context,
	                                      .manifest_dir = session->layout->manifest_dir,
	                                      .node = session->node,
	                                      .skipped = skipped_checks};

	if (server.program != PROGRAM_API_SERVER)
		return 0;
	if (cluster_check_before(&checker, &target, deadline_in(CLUSTER_CHECK_TIME), &unused, &answers, err) <
	    0)
		return -1;

	const struct check *failure = checks_find(&answers, NULL, CHECK_FAILED);
	if (failure)
		verdict_set(works, VERDICT_UNHEALTHY, "check %s: %s", failure->name, failure->reason);
	return 0;
}

int adopt_look(struct session *session, const struct disk *disk, const struct strings *skipped_checks,
               struct verdict *works, struct error *err)
{
	AUTO(stored_change_clear) struct stored_change change = {0};

	*works = (struct verdict){.kind = VERDICT_OK};
	if (history_is_confirmed(&disk->snapshot))
		return 0;
	/* A trial knows what worked before the change, and one look cannot overrule it. */
	if (disk_read_change(disk, &change))
		verdict_set(works, VERDICT_UNHEALTHY, "its trial is open, or has failed");
	else if (!session->client && !runtime_present(session->runtime))
		verdict_set(works, VERDICT_UNHEALTHY,
		            "neither a container runtime nor the API server shows its pod");
	else if (look_at_pod(session, &disk->snapshot, works, err) < 0)
		return -1;
	if (works->kind != VERDICT_OK)
		return 0;
	return ask_as_a_client(session, &disk->snapshot.live.manifest, skipped_checks, works, err);
}

int adopt_commit(struct disk *disk, bool works, struct commit *commit, struct error *err)
{
	struct snapshot *snapshot = &disk->snapshot;
	const char *pod = snapshot->name;
	AUTO(bundle_clear) struct bundle bundle = {0};
	struct buffer text = {0};

	commit->version = snapshot->live.version;
	if (!snapshot->live.activation || !snapshot->live.stored || history_is_baseline(snapshot)) {
		buffer_append(&text, snapshot->live.text.data, snapshot->live.text.size);
		if (bundle_read_plain(&bundle, &text, err) < 0 ||
		    commit_plain(&disk->store, snapshot, &bundle, commit, err) < 0)
			return -1;
		commit->changed = true;
	}
	commit->changed |= works && !history_is_confirmed(snapshot);
	if (commit->dry_run)
		return 0;

	snapshot_clear(snapshot);
	if (snapshot_read(&disk->store, pod, snapshot, err) < 0)
		return -1;
	/* An editor takes none of our locks. */
	if (!works || !version_equal(&snapshot->live.version, &commit->version))
		return 0;
	return commit_confirmation(&disk->store, snapshot, err);
}

/* Why the pod is none to adopt, or NULL. */
static const char *objection_to(const struct adopt_request *request, const struct snapshot *snapshot)
{
	if (!snapshot->live.exists)
		return "it has no live manifest";
	if (!snapshot->live.manifest.name)
		return "its live manifest is no Pod";
	if (snapshot->live.manifest.revision_label && (request->is_baseline || request->pods.count == 0))
		return "an operator manages it";
	if (request->is_baseline &&
	    (snapshot->on_disk.count > 0 || version_is_set(&snapshot->record.last.version)))
		return "it has a history already";
	return NULL;
}

static void report_adoption(struct session *session, const struct adoption *adoption, bool is_baseline)
{
	const struct notice notice = {.state = adoption->changed ? STATE_ADOPTED : STATE_UNCHANGED,
	                              .pod = adoption->pod,
	                              .reason = adoption->reason};
	AUTO_FREE char *standing = adoption->reason ? xformat("not known to work: %s", adoption->reason)
	                                            : xstrdup("the last good");

	session->report->revision = adoption->revision;
	report_state(session->report, &notice, "%s is revision %" PRId64 ", which is %s", adoption->pod,
	             adoption->revision, is_baseline ? "its baseline" : standing);
	session->report->revision = NO_REVISION;
}

static int adopt_pod(struct session *session, const struct adopt_request *request, struct arena *arena,
                     struct adoption *adoption, struct verdict *verdict, struct error *err)
{
	AUTO(disk_clear) struct disk seen = {0}, disk = {0};
	AUTO(commit_clear) struct commit commit = {.dry_run = session->dry_run, .author = session->author};
	struct verdict works = {.kind = VERDICT_UNHEALTHY, .reason = "a baseline is taken without a look"};

	if (disk_read(session->layout, adoption->pod, &seen, err) < 0)
		return -1;
	adoption->reason = objection_to(request, &seen.snapshot);
	if (adoption->reason && request->pods.count > 0 && !request->is_baseline) {
		error_set(err, FAILURE_INPUT, "%s cannot be adopted: %s", adoption->pod, adoption->reason);
		return fail_advising(err, "See '%s'",
		                     our_command(session->layout, "status %s", adoption->pod).text);
	}
	if (adoption->reason) {
		report_detail(session->report, request->is_baseline, "%s is passed over: %s", adoption->pod,
		              adoption->reason);
		return 0;
	}
	if (!request->is_baseline && adopt_look(session, &seen, NULL, &works, err) < 0)
		return -1;
	kubeadm_warn_of_lost(session, &seen, &seen.snapshot.live.manifest);

	if (disk_lock(session, adoption->pod, request->deadline, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK && hold_judge(&disk.store, adoption->pod, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK &&
	    (!buffer_equal(&disk.snapshot.live.text, &seen.snapshot.live.text) ||
	     objection_to(request, &disk.snapshot))) {
		verdict_set(verdict, VERDICT_BLOCKED, "someone changed %s while we looked at it",
		            adoption->pod);
		verdict_advise(verdict, "Run again");
	}
	if (verdict->kind != VERDICT_OK) {
		adoption->reason = arena_strdup(arena, verdict->reason);
		return 0;
	}

	commit.terms.purpose = request->is_baseline ? PLAN_TO_TAKE_BASELINE : PLAN_TO_ADOPT;
	int result = adopt_commit(&disk, works.kind == VERDICT_OK, &commit, err);
	disk_unlock(&disk);
	disk_report_warnings(session, &commit);
	if (result < 0)
		return -1;

	adoption->revision = commit.version.revision;
	adoption->changed = commit.changed;
	adoption->is_last_good = works.kind == VERDICT_OK;
	if (!adoption->is_last_good)
		adoption->reason = arena_strdup(arena, works.reason);
	if (!session->dry_run)
		report_adoption(session, adoption, request->is_baseline);
	return 0;
}

static int find_pods(const struct layout *layout, const struct strings *named, struct strings *pods,
                     struct error *err)
{
	AUTO(store_close) struct store store = {0};

	ARRAY_FOREACH (pod, *named) {
		if (disk_check_known(layout, *pod, err) < 0)
			return -1;
		strings_add_once(pods, *pod);
	}
	if (named->count > 0)
		return 0;
	if (store_open(layout, &store, err) < 0)
		return -1;
	return inspect_static_pods(&store, pods, err);
}

int adopt_run(struct session *session, const struct adopt_request *request, struct adoptions *adoptions,
              struct verdict *verdict, struct error *err)
{
	AUTO(strings_clear) struct strings pods = {0};

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (find_pods(session->layout, &request->pods, &pods, err) < 0)
		return -1;
	/* A package is installed on nodes that have yet to be set up, too. */
	if (pods.count == 0 && !request->is_baseline)
		report_warning(session->report, "there is no static pod in %s",
		               session->layout->manifest_dir);

	ARRAY_FOREACH (pod, pods) {
		struct adoption adoption = {.pod = arena_strdup(&adoptions->arena, *pod),
		                            .revision = NO_REVISION};
		struct verdict on_pod = {.kind = VERDICT_OK};

		if (adopt_pod(session, request, &adoptions->arena, &adoption, &on_pod, err) < 0)
			return -1;
		ARRAY_APPEND(adoptions->list, adoption);
		if (on_pod.kind != VERDICT_OK)
			*verdict = on_pod;
	}
	return 0;
}
