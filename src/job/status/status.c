/* Reads the disk, then asks the runtime, then the API server. The others work with any of them missing. */
#include "guard/job/status/status.h"

#include <inttypes.h>

#include "guard/job/downgrade.h"
#include "guard/job/status/status_cluster.h"
#include "guard/job/status/status_disk.h"
#include "guard/job/status/status_runtime.h"
#include "guard/node/container_log.h"
#include "guard/policy/cutover.h"

/* The pods in trouble first, each before those that need it. */
static int compare_for_showing(const void *first, const void *second)
{
	const struct pod_status *a = *(struct pod_status *const *)first;
	const struct pod_status *b = *(struct pod_status *const *)second;
	bool a_is_ill = pod_state_is_trouble(a->run.on_node), b_is_ill = pod_state_is_trouble(b->run.on_node);

	if (a_is_ill != b_is_ill)
		return COMPARE(b_is_ill, a_is_ill);
	if (a_is_ill && start_order(a) != start_order(b))
		return COMPARE(start_order(a), start_order(b));
	return strcmp(a->snapshot.name, b->snapshot.name);
}

static int compare_start_order(const void *first, const void *second)
{
	return COMPARE(start_order(*(struct pod_status *const *)first),
	               start_order(*(struct pod_status *const *)second));
}

static void begin_evidence(struct pod_status *pod)
{
	if (pod->identity)
		pod_probes_read(pod->identity, &pod->spec);
	pod->probes = xcalloc(pod->spec.containers.count, sizeof *pod->probes);
	pod->evidence = (struct static_pod_evidence){
	        .spec = &pod->spec,
	        .revision_label = pod->identity ? pod->identity->revision_label : NULL,
	        .cutover = cutover_of_live(&pod->snapshot),
	        .sandboxes = &pod->sandboxes,
	        .probes = pod->probes,
	};
}

/* A run that has just begun has said nothing of why the one before it crashed. */
static void read_log(struct pod_status *pod, msec_t now)
{
	const struct pod_run *run = &pod->run;
	const struct runtime_container *container = run->container;
	AUTO(strings_clear) struct strings lines = {0};
	struct error ignored = {0};

	if (!container)
		return;
	if (run->last_crash && now - run->last_crash->finished_at < RECENTLY)
		container = run->last_crash;

	AUTO_FREE char *path = container_log_path(run->sandbox, container);
	if (container != run->container || pod_state_is_trouble(run->on_node))
		pod->log_line = container_log_cause(path);
	else if (path && container_log_tail(path, 1, &lines, &ignored) == 0 && lines.count > 0)
		pod->log_line = xstrdup(lines.items[0]);
	if (pod->log_line)
		pod->log_path = TAKE(path);
}

static void judge_pod(const struct node_status *status, struct pod_status *pod)
{
	const struct live_manifest *live = &pod->snapshot.live;
	msec_t now = wall_now();

	pod->run = pod_run_of(&pod->evidence, now);
	pod->run.is_current &= live->manifest.name != NULL;
	pod_run_describe(&pod->run, now, &pod->run_reason);
	if (pod->probe_is_slow && !pod->run.failed_probe)
		buffer_puts(&pod->run_reason, "; its probe gave no answer in time");
	read_log(pod, now);

	pod->state = pod->run.state;
	/* An API server that does not answer us has not shown that it works. */
	if (pod->state == POD_WELL && pod->component.program == PROGRAM_API_SERVER &&
	    status->cluster_unreachable)
		pod->state = POD_UNSEEN;
	if (!pod->unreadable.code && (!live->exists || live->problem || pod->dropped))
		pod->state = POD_FAILING;
}

/* Why the revision would be a downgrade, or NULL. The caller frees it. */
static char *why_downgrade(const struct snapshot *snapshot, int64_t revision, struct release floor)
{
	const struct examined_revision *target = snapshot_find_examined(snapshot, revision);
	const struct release release = target ? release_of(&target->manifest) : (struct release){0};

	if (!release_is_before(release, floor))
		return NULL;
	return xformat("it would be a downgrade from %" PRId64 ".%" PRId64 " to %" PRId64 ".%" PRId64,
	               floor.major, floor.minor, release.major, release.minor);
}

static void weigh_rollbacks(struct session *session, struct pod_status *pod)
{
	const struct snapshot *snapshot = &pod->snapshot;

	if (pod->is_hidden || pod->unreadable.code || snapshot->on_disk.count == 0)
		return;

	const struct release floor = downgrade_floor(session, snapshot);
	pod->target_harm = why_downgrade(snapshot, pod->rollback_target, floor);
	pod->edited_from_harm = why_downgrade(snapshot, history_edited_from(snapshot), floor);
	pod->edit_is_upgrade = pod->edited_from_harm != NULL;
}

int status_gather(struct session *session, const struct status_request *request, struct node_status *status,
                  struct error *err)
{
	if (status_read_disk(request, session->node, status, err) < 0)
		return -1;
	ARRAY_SORT(status->pods, compare_start_order);
	ARRAY_FOREACH (pod, status->pods)
		begin_evidence(*pod);

	/* Without the node's name, neither a sandbox nor a mirror pod can be found. */
	if (status->pods.count > 0 && session->node) {
		status_find_namespaces(session, status);
		if (status_ask_runtime(session, status, err) < 0)
			return -1;
		if (!request->offline && status_ask_cluster(session, request->timeout, status, err) < 0)
			return -1;
		status_judge_namespaces(session, status);
	}
	ARRAY_FOREACH (pod, status->pods) {
		judge_pod(status, *pod);
		weigh_rollbacks(session, *pod);
	}

	ARRAY_SORT(status->pods, compare_for_showing);
	if (status->pods.count > 0 && pod_state_is_trouble(status->pods.items[0]->run.on_node) &&
	    status->pods.items[0]->component.program != PROGRAM_OTHER)
		status->root_cause = status->pods.items[0];
	return 0;
}
