/* "Down" lets a change skip the turn, so it takes evidence. The runtime's outweighs the mirror pod's. */
#include "guard/policy/change/disruption.h"

#include "guard/policy/mirror.h"
#include "guard/policy/pods/health.h"

/* A pod that is not Ready only because its node is lost, or because it is being deleted, may well serve. */
enum pod_state service_by_mirror(const struct pod *mirror)
{
	AUTO(buffer_clear) struct buffer unused = {0};

	if (!mirror)
		return POD_UNREADY;
	if (health_judge(mirror, &unused) == HEALTH_DEGRADED)
		return POD_FAILING;
	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR && !container->ready)
			return POD_UNREADY;
	return POD_WELL;
}

enum pod_state service_judge(const struct static_pod_evidence *evidence, const struct readiness *readiness,
                             msec_t now)
{
	const struct pod *mirror = evidence->mirror;

	if (readiness->from_node && !readiness->old_pod_runs) {
		if (readiness->state == POD_FAILING)
			return POD_FAILING;
		if (readiness->state == POD_UNREADY || readiness->state == POD_NOT_STARTED)
			return POD_UNREADY;
	}
	if (!mirror)
		return POD_UNSEEN;

	bool is_current =
	        now >= mirror_current_from(&evidence->cutover, evidence->revision_label, mirror, now);
	enum pod_state by_mirror = readiness->from_node ? POD_WELL : service_by_mirror(mirror);
	if (is_current)
		return by_mirror;
	/* An earlier manifest's pod that fails is no fault of the live one. */
	return by_mirror == POD_WELL ? POD_UNSEEN : POD_UNREADY;
}
