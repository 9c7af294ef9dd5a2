#include "guard/policy/mirror.h"

#include <inttypes.h>
#include <stdio.h>

static bool restarted_since(const struct pod *mirror, msec_t time)
{
	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR && container->started_at < time - time % 1000)
			return false;
	return mirror->containers.count > 0;
}

bool mirror_is_current(const struct arrival *arrival, const char *revision_label, const struct pod *mirror)
{
	const struct annotations *annotations = &mirror->annotations;
	bool is_replaced = arrival->mirror_known && streq(annotations->config_hash, arrival->replaced_mirror);
	msec_t seen = 0; /* when the kubelet read the manifest, by this node's own clock */

	if (!streq(pod_label(mirror, "revision"), revision_label))
		return false;
	if (!arrival->at || (arrival->label_is_new && !arrival->returning))
		return true;
	if (annotations->config_seen)
		timestamp_parse(annotations->config_seen, &seen);
	/* The replaced manifest's mirror pod may appear only after our commit. */
	if (seen && seen >= arrival->replaced_at && seen < arrival->at)
		return false;
	if (!is_replaced && (arrival->mirror_known || seen >= arrival->at))
		return true;
	return arrival->returning && (seen >= arrival->at || restarted_since(mirror, arrival->at));
}

enum mirror_state probation_observe(struct probation *probation, const struct pod *mirror, msec_t ready_for,
                                    msec_t watched_since, msec_t now, struct buffer *reason)
{
	enum health health = health_judge(mirror, reason);
	const struct condition *ready = pod_condition(mirror, "Ready");
	char run[sizeof probation->run];

	if (health != HEALTH_HEALTHY) {
		*probation = (struct probation){0};
		return health == HEALTH_DEGRADED ? MIRROR_DEGRADED : MIRROR_UNREADY;
	}
	/* A crash or a lapse between two of our looks changes one of these. */
	snprintf(run, sizeof run, "%.64s/%" PRId64 "/%" PRId64, mirror->uid ?: "", pod_restarts(mirror, true),
	         ready ? ready->changed_at : 0);
	if (!streq(run, probation->run) || probation->healthy_since < watched_since) {
		memcpy(probation->run, run, sizeof run);
		probation->healthy_since = now;
	}
	return now - probation->healthy_since >= ready_for ? MIRROR_READY : MIRROR_PROVING;
}
