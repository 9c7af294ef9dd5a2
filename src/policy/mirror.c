#include "guard/policy/mirror.h"

#include <inttypes.h>
#include <stdio.h>

#define KUBELET_DELAY SECONDS(30) /* it reads the directory every 20 s at the least */

static bool restarted_since(const struct pod *mirror, msec_t time)
{
	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR && container->started_at < time - time % 1000)
			return false;
	return mirror->containers.count > 0;
}

/* When the kubelet read the manifest, by this node's own clock; or 0. */
static msec_t seen_at(const struct pod *mirror)
{
	msec_t seen = 0;

	if (mirror->annotations.config_seen)
		timestamp_parse(mirror->annotations.config_seen, &seen);
	return seen;
}

bool mirror_is_current(const struct cutover *cutover, const char *revision_label, const struct pod *mirror)
{
	bool is_replaced =
	        cutover->mirror_known && streq(mirror->annotations.config_hash, cutover->replaced_mirror);
	msec_t seen = seen_at(mirror);

	if (!streq(pod_label(mirror, "revision"), revision_label))
		return false;
	if (!cutover->at || (cutover->label_is_new && !cutover->returning))
		return true;
	/* The replaced manifest's mirror pod may appear only after our commit. */
	if (seen && seen >= cutover->replaced_at && seen < cutover->at)
		return false;
	if (!is_replaced && (cutover->mirror_known || seen >= cutover->at))
		return true;
	return cutover->returning && (seen >= cutover->at || restarted_since(mirror, cutover->at));
}

msec_t mirror_current_from(const struct cutover *cutover, const char *revision_label,
                           const struct pod *mirror)
{
	msec_t seen = seen_at(mirror);
	bool predates_replaced = cutover->label_is_new || (seen && seen < cutover->replaced_at);

	if (mirror_is_current(cutover, revision_label, mirror))
		return 0;
	if (!streq(pod_label(mirror, "revision"), revision_label) ||
	    !(cutover->maybe_same_pod || (cutover->returning && predates_replaced)))
		return NEVER;
	/* A pod that outlasts its grace period was never stopped: to the kubelet, nothing changed. */
	return cutover->at + mirror->grace_period + KUBELET_DELAY;
}

enum mirror_state ready_streak_observe(struct ready_streak *ready_streak, const struct pod *mirror,
                                       msec_t ready_for, msec_t watched_since, msec_t now,
                                       struct buffer *reason)
{
	enum health health = health_judge(mirror, reason);
	const struct condition *ready = pod_condition(mirror, "Ready");
	char run[sizeof ready_streak->run];

	if (health != HEALTH_HEALTHY) {
		*ready_streak = (struct ready_streak){0};
		return health == HEALTH_DEGRADED ? MIRROR_DEGRADED : MIRROR_UNREADY;
	}
	/* A crash or a lapse between two of our looks changes one of these. */
	snprintf(run, sizeof run, "%.64s/%" PRId64 "/%" PRId64, mirror->uid ?: "", pod_restarts(mirror, true),
	         ready ? ready->changed_at : 0);
	if (strcmp(run, ready_streak->run) != 0 || ready_streak->healthy_since < watched_since) {
		memcpy(ready_streak->run, run, sizeof run);
		ready_streak->healthy_since = now;
	}
	return now - ready_streak->healthy_since >= ready_for ? MIRROR_READY : MIRROR_PROVING;
}
