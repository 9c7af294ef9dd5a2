#include "guard/flow/confirm.h"

#include <inttypes.h>

#include "guard/base/file.h"

void follower_start(struct follower *follower, const struct session *session, const struct static_pod *pod)
{
	const struct live_manifest *live = &pod->live;

	follower_clear(follower);
	follower->version = live->version;
	follower->written_at = modified_at(&live->status);
	follower->arrival = static_pod_arrival(pod);
	follower->namespace = xstrdup(live->manifest.namespace);
	follower->name = manifest_mirror_name(&live->manifest, session->node);
	follower->label = xstrdup(live->manifest.revision_label);
	follower->watch = session_watch(session, (struct pod_query){.namespace = follower->namespace,
	                                                            .node = session->node,
	                                                            .name = follower->name});
}

bool follower_follows(const struct follower *follower, const struct static_pod *pod)
{
	return version_equal(&follower->version, &pod->live.version) &&
	       follower->written_at == modified_at(&pod->live.status);
}

enum mirror_state follower_judge(struct follower *follower, msec_t ready_for, msec_t *wake)
{
	const struct pod *mirror = pod_set_find(&follower->watch.pods, follower->namespace, follower->name);
	struct buffer *reason = &follower->reason;
	bool was_seen = follower->probation.run[0];
	msec_t current_from =
	        mirror ? mirror_current_from(&follower->arrival, follower->label, mirror) : NEVER;

	buffer_truncate(reason, 0);
	if (wall_now() < current_from) {
		buffer_puts(reason,
		            mirror ? "the mirror pod is still the old one" : "there is no mirror pod yet");
		follower->probation = (struct probation){0};
		if (current_from != NEVER)
			*wake = earlier(*wake, monotonic_now() + current_from - wall_now());
		return follower->state = MIRROR_UNREADY;
	}
	/* While the API server was away, the kubelet could not tell it of a crash. */
	follower->state = probation_observe(&follower->probation, mirror, ready_for,
	                                    follower->watch.client->last_failure, monotonic_now(), reason);
	follower->has_crashed |= follower->state == MIRROR_DEGRADED ||
	                         (was_seen && pod_restarts(mirror, true) > follower->restarts);
	follower->restarts = pod_restarts(mirror, true);
	if (follower->state == MIRROR_PROVING) {
		buffer_printf(reason, ", and must stay so for %s", duration_text(ready_for).text);
		*wake = earlier(*wake, follower->probation.healthy_since + ready_for);
	}
	return follower->state;
}

void follower_report_ready(const struct follower *follower, struct report *report, const char *pod,
                           msec_t ready_for)
{
	AUTO_FREE char *reason =
	        xformat("%s has been Healthy for %s", follower->name, duration_text(ready_for).text);
	int64_t usual_revision = report->revision;

	report->revision = follower->version.revision;
	report_state(report, &(struct notice){STATE_READY, follower->namespace, pod, reason},
	             "revision %" PRId64 " of %s: %s", report->revision, pod, reason);
	report->revision = usual_revision;
}

void follower_clear(struct follower *follower)
{
	pod_watch_clear(&follower->watch);
	free(follower->namespace);
	free(follower->name);
	free(follower->label);
	buffer_clear(&follower->reason);
	*follower = (struct follower){0};
}
