/* Whether a static pod is serving now, and so whether a restart of it would cost anything. */
#pragma once

#include "guard/policy/readiness.h"

enum pod_service {
	/* It serves, or it may. */
	SERVICE_UP,
	/* It may serve, but the mirror pod is not the live manifest's own, and another may yet appear. */
	SERVICE_IN_FLUX,
	SERVICE_DOWN,
	/* It is down because it crashes, or cannot start. */
	SERVICE_FAILING,
};

static inline bool service_is_down(enum pod_service service)
{
	return service == SERVICE_DOWN || service == SERVICE_FAILING;
}

/* By the mirror pod alone. With none, the pod is down. */
enum pod_service service_by_mirror(const struct pod *mirror);
/* By all the evidence, which `readiness` is the judgement of. `now` is the wall clock. */
enum pod_service service_judge(const struct static_pod_evidence *evidence, const struct readiness *readiness,
                               msec_t now);
