/* The second step of `status`: how each static pod really runs. */
#include "guard/job/status/status_runtime.h"

#include "guard/node/container_log.h"
#include "guard/node/probe.h"
#include "guard/policy/mirror.h"

/* Someone is waiting at a terminal, perhaps in an outage, so nothing gets long. */
#define RUNTIME_BUDGET SECONDS(2)
#define PROBE_BUDGET 100
#define ALL_PROBES_BUDGET 200

/* A run that has just begun has said nothing of why the one before it crashed. */
static void read_last_log_line(struct pod_status *pod)
{
	const struct pod_run *run = &pod->run;
	const struct runtime_container *container = run->container;
	AUTO(strings_clear) struct strings lines = {0};
	struct error ignored = {0};

	if (!container)
		return;
	if (run->last_crash && wall_now() - run->last_crash->finished_at < RECENTLY)
		container = run->last_crash;

	AUTO_FREE char *path = container_log_path(run->sandbox, container);
	if (path && container_log_tail(path, 1, &lines, &ignored) == 0 && lines.count > 0) {
		pod->log_path = TAKE(path);
		pod->last_log_line = xstrdup(lines.items[0]);
	}
}

/* The runtime knows nothing of readiness, so we ask each container as the kubelet would. */
static int probe_pod(struct runtime *runtime, msec_t deadline, struct pod_status *pod,
                     struct probe_result *result, struct error *err)
{
	ARRAY_FOREACH (wanted, pod->spec.containers) {
		const struct runtime_container *container = sandbox_container(pod->run.sandbox, wanted->name);
		const struct probe *probe = &wanted->readiness;
		msec_t until = earlier(monotonic_now() + PROBE_BUDGET, deadline);

		if (probe->kind == PROBE_NONE)
			probe = &wanted->liveness;
		if (!container || probe->kind == PROBE_NONE || monotonic_now() >= deadline)
			continue;
		if (probe_run(runtime, pod->run.sandbox, container, probe, until, result, err) < 0)
			return -1;
		if (result->outcome == PROBE_NOT_RUN && monotonic_now() >= until)
			pod->probe_is_slow = true;
		if (result->outcome == PROBE_FAILED) {
			pod_run_note_failed_probe(&pod->run, container);
			break;
		}
	}
	return 0;
}

static int judge_run(struct runtime *runtime, const struct sandboxes *sandboxes, const char *node,
                     msec_t probe_deadline, struct pod_status *pod, struct error *err)
{
	AUTO_FREE char *name = manifest_mirror_name(pod->identity, node);
	const struct manifest *live = &pod->snapshot.live.manifest;
	const struct cutover cutover = cutover_of_live(&pod->snapshot);
	struct probe_result probe = {0};
	msec_t now = wall_now();

	pod_probes_read(pod->identity, &pod->spec);
	pod->run = pod_run_judge(sandboxes, pod->identity->namespace, name, &pod->spec);
	if (pod->run.sandbox && live->name)
		pod->run_is_current =
		        now >= sandbox_current_from(&cutover, live->revision_label, pod->run.sandbox,
		                                    pod->spec.grace_period, now);
	/* An older pod need not answer the live manifest's probes. */
	if (pod->run.state == RUN_RUNNING && pod->run_is_current &&
	    probe_pod(runtime, probe_deadline, pod, &probe, err) < 0)
		return -1;

	pod_run_describe(&pod->run, now, &pod->run_reason);
	if (pod->run.state == RUN_UNREADY)
		buffer_printf(&pod->run_reason, "; its probe fails: %s", probe.detail);
	else if (pod->probe_is_slow)
		buffer_puts(&pod->run_reason, "; its probe gave no answer in time");
	read_last_log_line(pod);
	return 0;
}

static int list_sandboxes(struct session *session, struct node_status *status, struct error *err)
{
	const struct label installer_label = {.key = "app", .value = "installer"};
	const struct sandbox_query static_pods = {.only_static = true, .with_status = true};
	const struct sandbox_query installers = {
	        .labels = &installer_label, .label_count = 1, .with_status = true};
	msec_t deadline = monotonic_now() + RUNTIME_BUDGET;

	if (session_open_runtime(session, err) < 0)
		return -1;
	if (runtime_list(session->runtime, &static_pods, deadline, &status->static_sandboxes, err) < 0)
		return -1;
	return runtime_list(session->runtime, &installers, deadline, &status->installer_sandboxes, err);
}

int status_ask_runtime(struct session *session, struct node_status *status, struct error *err)
{
	if (list_sandboxes(session, status, err) < 0 && error_keep(err, &status->runtime_problem) < 0)
		return -1;
	if (!status->static_sandboxes.seen)
		return 0;

	/* The time for probes may run out, so those that others need go first. */
	msec_t probe_deadline = monotonic_now() + ALL_PROBES_BUDGET;
	for (enum tier tier = TIER_ETCD; tier <= TIER_OTHER; tier++) {
		ARRAY_FOREACH (each, status->pods) {
			struct pod_status *pod = *each;

			if (pod->tier != tier || !pod->identity)
				continue;
			if (judge_run(session->runtime, &status->static_sandboxes, session->node,
			              probe_deadline, pod, err) < 0)
				return -1;
		}
	}
	return 0;
}
