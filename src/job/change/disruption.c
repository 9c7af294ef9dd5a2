/* policy/change/disruption.c judges. This file makes sure that the node's evidence is good enough for that.
 */
#include "guard/job/change/disruption.h"

#include "guard/base/loop.h"
#include "guard/observe/static_pod.h"

#define TIME_TO_LOOK SECONDS(5)
/* One probe proves little: the first may be a startup probe, and etcd fails its own during an election. */
#define TIME_TO_FAIL_PROBES SECONDS(5)

/* A runtime that we only found may be another program's, and then the lack of our pod there means nothing. */
static bool is_the_kubelets_runtime(struct session *session)
{
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	AUTO_FREE char *suffix = xformat("-%s", session->node);
	struct error ignored = {0};

	if (runtime_was_named(session->runtime))
		return true;
	runtime_list(session->runtime, &(struct sandbox_query){.only_static = true},
	             deadline_in(TIME_TO_LOOK).at, &sandboxes, &ignored);
	ARRAY_FOREACH (sandbox, sandboxes.list)
		if (has_suffix(sandbox->name, suffix))
			return true;
	return false;
}

int disruption_judge(struct session *session, const struct snapshot *snapshot, const struct pod *mirror,
                     enum pod_state *service, struct error *err)
{
	const struct evidence_sources sources = {.runtime = session->runtime, .node = session->node};
	const struct deadline patience = deadline_in(TIME_TO_FAIL_PROBES);
	AUTO(static_pod_watch_clear) struct static_pod_watch pod = {0};
	struct readiness readiness;

	if (!snapshot->live.manifest.name) {
		*service = service_by_mirror(mirror);
		return 0;
	}

	static_pod_watch_open(&pod, &sources, snapshot);
	pod.evidence.mirror_seen = mirror != NULL;
	pod.evidence.mirror = mirror;
	for (;;) {
		msec_t wake = patience.at;

		if (static_pod_watch_update(&pod, deadline_in(TIME_TO_LOOK), &wake, err) < 0)
			return -1;
		readiness = readiness_judge(&pod.evidence, wall_now());
		if (!readiness.from_node || readiness.state != POD_UNREADY || deadline_passed(patience))
			break;
		if (loop_sleep(wake, err) < 0)
			return -1;
	}

	*service = service_judge(&pod.evidence, &readiness, wall_now());
	if (readiness.from_node && !mirror && pod.evidence.sandboxes->list.count == 0 &&
	    !is_the_kubelets_runtime(session))
		*service = POD_UNSEEN;
	return 0;
}

int disruption_pod_is_down(struct session *session, const char *pod, bool *down, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	enum pod_state service;

	if (disk_read(session->layout, pod, &disk, err) < 0)
		return -1;
	if (disruption_judge(session, &disk.snapshot, NULL, &service, err) < 0)
		return -1;
	*down = pod_state_is_down(service);
	return 0;
}
