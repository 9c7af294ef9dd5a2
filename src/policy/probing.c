/* We keep the kubelet's thresholds, but not its delays: a probe that passes early has still passed. */
#include "guard/policy/probing.h"

#include <stdio.h>

const struct probe *probing_next(const struct probed_container *container,
                                 const struct container_probes *probes)
{
	if (container->startup.kind != PROBE_NONE && !probes->passed_startup)
		return &container->startup;
	if (container->readiness.kind != PROBE_NONE)
		return &container->readiness;
	/* kubeadm long gave etcd no readiness probe. A container that fails this one is about to be killed.
	 */
	if (container->liveness.kind != PROBE_NONE)
		return &container->liveness;
	return NULL;
}

static void note_findings(const struct probe_result *result, bool is_of_liveness,
                          struct container_probes *probes)
{
	snprintf(probes->detail, sizeof probes->detail, "%s", result->detail);
	probes->failure = result->failure;
	probes->work = result->work;
	probes->is_steered = result->is_steered;
	probes->is_of_liveness = is_of_liveness;
}

void probing_note(const struct probed_container *container, const struct probe *probe,
                  const struct probe_result *result, struct container_probes *probes)
{
	if (!probe) {
		probes->state = PROBES_PASSING;
		return;
	}
	if (result->outcome == PROBE_NOT_RUN)
		return;
	note_findings(result, probe == &container->liveness, probes);
	if (result->outcome == PROBE_CANNOT_RUN) {
		probes->state = PROBES_UNKNOWN;
		return;
	}

	bool was_ready = probes->state == PROBES_PASSING || probes->state == PROBES_WAVERING;
	if (result->outcome == PROBE_FAILED) {
		probes->passes_in_a_row = 0;
		probes->failures_in_a_row++;
		probes->state = PROBES_FAILING;
		if (was_ready && probes->failures_in_a_row < probe->failure_threshold)
			probes->state = PROBES_WAVERING;
		return;
	}

	probes->failures_in_a_row = 0;
	if (probe == &container->startup) {
		probes->passed_startup = true;
		probes->state = PROBES_FAILING;
		return;
	}
	probes->passes_in_a_row++;
	probes->state = PROBES_FAILING;
	if (was_ready || probes->passes_in_a_row >= probe->success_threshold)
		probes->state = PROBES_PASSING;
}

const struct probe *probing_next_liveness(const struct probed_container *container,
                                          const struct container_probes *probes)
{
	if (probes->state != PROBES_PASSING || container->readiness.kind == PROBE_NONE ||
	    container->liveness.kind == PROBE_NONE)
		return NULL;
	return &container->liveness;
}

void probing_note_liveness(const struct probed_container *container, const struct probe_result *result,
                           struct container_probes *probes)
{
	if (result->outcome == PROBE_PASSED) {
		probes->passed_liveness = true;
		probes->liveness_failures_in_a_row = 0;
	}
	if (result->outcome != PROBE_FAILED)
		return;

	note_findings(result, true, probes);
	probes->liveness_failures_in_a_row++;
	probes->state = PROBES_FAILING;
	if (probes->passed_liveness &&
	    probes->liveness_failures_in_a_row < container->liveness.failure_threshold)
		probes->state = PROBES_WAVERING;
}
