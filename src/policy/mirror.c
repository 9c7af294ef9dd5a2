/* We never predict a pod's hash. We compare its label, its hash and its age with what was there before. */
#include "guard/policy/mirror.h"

/* Two readings of a clock that should be in order may differ by this much, as the API's are cut to seconds.
 */
#define CLOCK_TOLERANCE SECONDS(2)

/* What a mirror pod and a sandbox both tell. */
struct pod_identity {
	const char *revision_label;
	const char *hash;
	msec_t seen;
	/* Every container has been started since the cutover. */
	bool restarted;
	msec_t grace_period;
};

msec_t mirror_seen_at(const struct pod *mirror)
{
	msec_t seen = 0;

	if (mirror->annotations.config_seen)
		timestamp_parse(mirror->annotations.config_seen, &seen);
	return seen;
}

bool seen_is_in_future(msec_t seen, msec_t now)
{
	return seen > now + CLOCK_TOLERANCE;
}

static bool shows_that_it_is_new(const struct cutover *cutover, const struct pod_identity *pod)
{
	bool has_replaced_hash = cutover->mirror_known && streq(pod->hash, cutover->replaced_mirror);

	/* A manifest that returns has its old hash again, and the pod that we replaced may have been its own.
	 */
	if (pod->seen >= cutover->at)
		return !has_replaced_hash || cutover->returning;
	/* The clock was set back between our commit and the kubelet's read. */
	if (pod->seen >= cutover->at - cutover->set_back && cutover->mirror_known && !has_replaced_hash)
		return true;
	/* The replaced manifest's pod may appear only after our commit. */
	if (pod->seen && pod->seen >= cutover->replaced_at)
		return false;
	if (!pod->seen && cutover->mirror_known && !has_replaced_hash)
		return true;
	return cutover->returning && pod->restarted;
}

static msec_t current_from(const struct cutover *cutover, const char *revision_label,
                           const struct pod_identity *pod, msec_t now)
{
	if (!streq(pod->revision_label, revision_label))
		return NEVER;
	if (!cutover->at || (cutover->label_is_new && !cutover->returning))
		return 0;

	/* After the clock was set back, an old pod looks newer than the cutover. */
	if (seen_is_in_future(pod->seen, now + cutover->set_back) ||
	    (pod->seen && pod->seen == cutover->distrusted_seen))
		return NEVER;
	if (shows_that_it_is_new(cutover, pod))
		return 0;

	/* A pod that outlasts its grace period was never stopped: to the kubelet, nothing has changed. */
	bool predates_replaced = cutover->label_is_new || (pod->seen && pod->seen < cutover->replaced_at);
	if (cutover->maybe_same_pod || (cutover->returning && predates_replaced))
		return cutover->at + pod->grace_period + KUBELET_DELAY + cutover->set_forward;
	return NEVER;
}

static bool restarted_since(const struct pod *mirror, msec_t time)
{
	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR && container->started_at < time - time % 1000)
			return false;
	return mirror->containers.count > 0;
}

msec_t mirror_current_from(const struct cutover *cutover, const char *revision_label,
                           const struct pod *mirror, msec_t now)
{
	struct cutover known = *cutover;
	const struct pod_identity identity = {
	        .revision_label = pod_label(mirror, "revision"),
	        .hash = mirror->annotations.config_hash,
	        .seen = mirror_seen_at(mirror),
	        .restarted = restarted_since(mirror, cutover->at),
	        .grace_period = mirror->grace_period,
	};

	/*
	 * A mirror pod is created after its manifest was read. If it claims to be read later, and was there
	 * before the cutover, the clock has been set back. A hash from before the commit is better evidence,
	 * if we have one.
	 */
	bool was_there = mirror->created_at && mirror->created_at <= cutover->at;
	if (!cutover->mirror_known && was_there &&
	    seen_is_in_future(identity.seen, mirror->created_at + cutover->set_back))
		known.distrusted_seen = identity.seen;
	return current_from(&known, revision_label, &identity, now);
}

msec_t sandbox_current_from(const struct cutover *cutover, const char *revision_label,
                            const struct sandbox *sandbox, msec_t grace_period, msec_t now)
{
	const struct pod_identity identity = {
	        .revision_label = sandbox_label(sandbox, "revision"),
	        .hash = sandbox->config_hash,
	        .seen = sandbox->config_seen,
	        .restarted = sandbox->created_at >= cutover->at,
	        .grace_period = grace_period,
	};
	msec_t from = current_from(cutover, revision_label, &identity, now);

	/* The runtime keeps a stopped sandbox for a while, and that has outlasted nothing. */
	if (from > 0 && !sandbox->ready)
		return NEVER;
	return from;
}
