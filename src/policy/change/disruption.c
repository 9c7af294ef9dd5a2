/* "Down" lets a change skip the turn, so it takes evidence. The runtime's outweighs the mirror pod's. */
#include "guard/policy/change/disruption.h"

#include "guard/policy/mirror.h"
#include "guard/policy/pods/health.h"

/* A pod that is not Ready only because its node is lost, or because it is being deleted, may well serve. */
enum pod_service service_by_mirror(const struct pod *mirror)
{
	AUTO(buffer_clear) struct buffer unused = {0};

	if (!mirror)
		return SERVICE_DOWN;
	if (health_judge(mirror, &unused) == HEALTH_DEGRADED)
		return SERVICE_FAILING;
	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR && !container->ready)
			return SERVICE_DOWN;
	return SERVICE_UP;
}

enum pod_service service_judge(const struct static_pod_evidence *evidence, const struct readiness *readiness,
                               msec_t now)
{
	const struct pod *mirror = evidence->mirror;

	if (readiness->from_node && !readiness->old_pod_runs) {
		if (readiness->state == POD_FAILING)
			return SERVICE_FAILING;
		if (readiness->state == POD_UNREADY || readiness->state == POD_NOT_STARTED)
			return SERVICE_DOWN;
	}
	if (!mirror)
		return SERVICE_IN_FLUX;

	bool is_current =
	        now >= mirror_current_from(&evidence->cutover, evidence->revision_label, mirror, now);
	enum pod_service by_mirror = readiness->from_node ? SERVICE_UP : service_by_mirror(mirror);
	if (is_current)
		return by_mirror;
	/* An earlier manifest's pod that fails is no fault of the live one. */
	return by_mirror == SERVICE_UP ? SERVICE_IN_FLUX : SERVICE_DOWN;
}
