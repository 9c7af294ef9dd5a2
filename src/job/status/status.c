/* The steps of `status`, in order. Each works with any of the sources missing. */
#include "guard/job/status/status.h"

#include <inttypes.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/job/change/rollback_safety.h"
#include "guard/job/downgrade.h"
#include "guard/node/container_log.h"
#include "guard/node/kubelet_config.h"
#include "guard/policy/cutover.h"
#include "guard/policy/status/startup.h"
#include "status_cluster.h"
#include "status_diagnosis.h"
#include "status_disk.h"
#include "status_node.h"
#include "status_runtime.h"
#include "status_services.h"
#include "status_upgrade.h"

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
	const struct pod_status *a = *(struct pod_status *const *)first;
	const struct pod_status *b = *(struct pod_status *const *)second;

	if (start_order(a) != start_order(b))
		return COMPARE(start_order(a), start_order(b));
	return strcmp(a->snapshot.name, b->snapshot.name);
}

static void find_kubelet(const struct layout *layout, struct node_status *status)
{
	if (geteuid() != 0 || kube_in_pod())
		return;

	AUTO_FREE char *configured = kubelet_static_pod_path();
	AUTO_FREE char *kubelets = realpath(text_or(configured, DEFAULT_MANIFEST_DIR), NULL);
	AUTO_FREE char *ours = realpath(layout->manifest_dir, NULL);
	if (!ours || !streq(ours, kubelets))
		return;

	status->kubelet = kubelet_process_find();
	/* The kubelet of an external etcd has no kubeconfig. */
	status->is_on_node = status->kubelet.pid || kubelet_kubeconfig(&status->kubelet);
	status->admin_kubeconfig = path_beside(ours, "admin.conf");
	if (access(status->admin_kubeconfig, R_OK) < 0)
		free(TAKE(status->admin_kubeconfig));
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

/* The pods that this one needs have been judged already. */
static void judge_startup(const struct node_status *status, struct pod_status *pod, msec_t now)
{
	const struct live_manifest *live = &pod->snapshot.live;
	const enum program program = pod->component.program;
	struct upheavals upheavals = {.manifest_written = pod->evidence.cutover.at};

	if (status->kubelet.pid)
		upheavals.kubelet_started = now - status->kubelet.age;
	for (size_t i = 0; program != PROGRAM_OTHER && status->pods.items[i] != pod; i++) {
		const struct pod_status *other = status->pods.items[i];

		if (!program_needs(program, other->component.program))
			continue;
		/* Its old pod may still be shutting down, and the new one has then yet to start. */
		if (other->is_starting)
			upheavals.dependency_started = now;
		else if (other->run.container)
			upheavals.dependency_started =
			        later(upheavals.dependency_started, other->run.container->started_at);
	}

	pod->own_crash = startup_own_crash(&pod->run, &upheavals);
	pod->has_just_started = startup_is_under_way(&pod->run, &upheavals, now);
	pod->is_edited_lately = live->exists && !live->activation && !live->manifest.revision_label &&
	                        now - modified_at(&live->status) < LONG_AGO;

	/* Nobody watches a change by hand. If it has taken the API server away, that is an outage. */
	bool was_taken_away =
	        pod->is_edited_lately && status->cluster_unreachable &&
	        modified_at(&live->status) > later(upheavals.kubelet_started, now - STARTUP_TIME) &&
	        (program == PROGRAM_ETCD || program == PROGRAM_API_SERVER);
	bool is_on_trial = pod->trial == TRIAL_STANDING_OPEN && !pod->own_crash;
	/* A container that has exited for want of its server is "failing" until the kubelet starts it again.
	 */
	bool cannot_start = pod->state == POD_FAILING &&
	                    (!streq(pod->run.word, "exited") || pod->dropped || !live->manifest.name);
	pod->is_starting = pod_state_is_trouble(pod->state) && (pod->has_just_started || is_on_trial) &&
	                   !was_taken_away && !cannot_start;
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
	if (pod->evidence.absent_image)
		buffer_printf(&pod->run_reason, "; the node does not have the image %.300s",
		              pod->evidence.absent_image);
	read_log(pod, now);

	pod->state = pod->run.state;
	if (!pod->unreadable.code && (!live->exists || live->problem || pod->dropped))
		pod->state = POD_FAILING;
	judge_startup(status, pod, now);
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

/* Sets `*harm`, unless it is set, if to make the revision live would lose data. */
static int weigh_data(const struct session *session, const struct pod_status *pod, int64_t revision,
                      bool offline, char **harm, struct error *err)
{
	const struct rollback_question question = {.pod = pod->snapshot.name,
	                                           .to_revision = revision,
	                                           .service = MAY_HAVE_SERVED,
	                                           .patience = offline ? 0 : BRIEF_LOOK_AT_DATA};
	struct rollback_safety safety;

	if (*harm || revision == NO_REVISION)
		return 0;
	if (rollback_judge_safety(session, &question, &safety, err) < 0)
		return -1;
	*harm = xstrdup(text_or(safety.harm, NULL));
	return 0;
}

static int weigh_rollbacks(struct session *session, const struct node_status *status, bool offline,
                           struct pod_status *pod, struct error *err)
{
	const struct snapshot *snapshot = &pod->snapshot;
	const enum program program = pod->component.program;

	if (pod->unreadable.code || snapshot->on_disk.count == 0)
		return 0;

	const struct release floor = downgrade_floor(session, snapshot);
	const int64_t edited_from = history_edited_from(snapshot);
	pod->target_harm = why_downgrade(snapshot, pod->rollback_target, floor);
	pod->edited_from_harm = why_downgrade(snapshot, edited_from, floor);
	pod->edit_is_upgrade = pod->edited_from_harm != NULL;

	/* This may read all of etcd's Secrets, so it is left out where no rollback can be advised. */
	bool is_at_rest = pod->state == POD_WELL && pod->drift.count == 0 && !pod->run.last_crash &&
	                  !status->cluster_unreachable && !status->diagnosis.check;
	if (is_at_rest || (program != PROGRAM_ETCD && program != PROGRAM_API_SERVER))
		return 0;
	if (weigh_data(session, pod, pod->rollback_target, offline, &pod->target_harm, err) < 0)
		return -1;
	if (edited_from == pod->rollback_target) {
		string_replace(&pod->edited_from_harm, pod->target_harm);
		return 0;
	}
	if (!history_is_edited(snapshot))
		return 0;
	return weigh_data(session, pod, edited_from, offline, &pod->edited_from_harm, err);
}

int status_gather(struct session *session, const struct status_request *request, struct node_status *status,
                  struct error *err)
{
	if (status_read_disk(request, session->node, status, err) < 0)
		return -1;
	find_kubelet(request->layout, status);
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
		if (request->compares_peers && status_compare_peers(session, status, err) < 0)
			return -1;
	}
	ARRAY_FOREACH (pod, status->pods)
		judge_pod(status, *pod);

	if (status->pods.count > 0 && session->node) {
		if (status_check_node(session, status, err) < 0)
			return -1;
		if (!request->offline && status->is_on_node &&
		    status_check_services(session, request->timeout > 0 ? request->timeout : NEVER, status,
		                          err) < 0)
			return -1;
	}
	if (request->compares_peers && status_foresee_upgrade(session, status, err) < 0)
		return -1;
	status_diagnose(status);
	ARRAY_FOREACH (pod, status->pods)
		if (weigh_rollbacks(session, status, request->offline, *pod, err) < 0)
			return -1;
	ARRAY_SORT(status->pods, compare_for_showing);
	return 0;
}
