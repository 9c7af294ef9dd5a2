/* Whether a static pod is serving now, and so whether a restart of it would cost anything. */
#pragma once

#include "guard/policy/readiness.h"

/*
 * Here POD_WELL means that it serves, or may. POD_UNSEEN means that it may serve, but that the mirror pod is
 * not the live manifest's own. POD_UNREADY is down, and POD_FAILING is down because it crashes or cannot
 * start.
 */
static inline bool pod_state_is_down(enum pod_state service)
{
	return service == POD_UNREADY || service == POD_FAILING;
}

/* By the mirror pod alone. With none, the pod is down. */
enum pod_state service_by_mirror(const struct pod *mirror);
/* By all the evidence, which `readiness` is the judgement of. `now` is the wall clock. */
enum pod_state service_judge(const struct static_pod_evidence *evidence, const struct readiness *readiness,
                             msec_t now);
