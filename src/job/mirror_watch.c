#include "guard/job/confirm.h"

#include <inttypes.h>

#include "guard/base/file.h"

void mirror_watch_start(struct mirror_watch *mirror_watch, const struct session *session,
                        const struct snapshot *pod)
{
	const struct live_manifest *live = &pod->live;

	mirror_watch_clear(mirror_watch);
	mirror_watch->version = live->version;
	mirror_watch->written_at = modified_at(&live->status);
	mirror_watch->cutover = cutover_of_live(pod);
	mirror_watch->namespace = xstrdup(live->manifest.namespace);
	mirror_watch->name = manifest_mirror_name(&live->manifest, session->node);
	mirror_watch->label = xstrdup(live->manifest.revision_label);
	mirror_watch->watch = session_watch(session, (struct pod_query){.namespace = mirror_watch->namespace,
	                                                                .node = session->node,
	                                                                .name = mirror_watch->name});
}

bool mirror_watch_follows(const struct mirror_watch *mirror_watch, const struct snapshot *pod)
{
	return version_equal(&mirror_watch->version, &pod->live.version) &&
	       mirror_watch->written_at == modified_at(&pod->live.status);
}

enum mirror_state mirror_watch_judge(struct mirror_watch *mirror_watch, msec_t ready_for, msec_t *wake)
{
	const struct pod *mirror =
	        pod_set_find(&mirror_watch->watch.pods, mirror_watch->namespace, mirror_watch->name);
	struct buffer *reason = &mirror_watch->reason;
	bool was_seen = mirror_watch->ready_streak.run[0];
	msec_t current_from =
	        mirror ? mirror_current_from(&mirror_watch->cutover, mirror_watch->label, mirror) : NEVER;

	buffer_truncate(reason, 0);
	if (wall_now() < current_from) {
		buffer_puts(reason,
		            mirror ? "the mirror pod is still the old one" : "there is no mirror pod yet");
		mirror_watch->ready_streak = (struct ready_streak){0};
		if (current_from != NEVER)
			*wake = earlier(*wake, monotonic_now() + current_from - wall_now());
		return mirror_watch->state = MIRROR_UNREADY;
	}
	/* While the API server was away, the kubelet could not tell it of a crash. */
	mirror_watch->state =
	        ready_streak_observe(&mirror_watch->ready_streak, mirror, ready_for,
	                             mirror_watch->watch.client->last_failure, monotonic_now(), reason);
	mirror_watch->has_crashed |= mirror_watch->state == MIRROR_DEGRADED ||
	                             (was_seen && pod_restarts(mirror, true) > mirror_watch->restarts);
	mirror_watch->restarts = pod_restarts(mirror, true);
	if (mirror_watch->state == MIRROR_PROVING) {
		buffer_printf(reason, ", and must stay so for %s", duration_text(ready_for).text);
		*wake = earlier(*wake, mirror_watch->ready_streak.healthy_since + ready_for);
	}
	return mirror_watch->state;
}

void mirror_watch_report_ready(const struct mirror_watch *mirror_watch, struct report *report,
                               const char *pod, msec_t ready_for)
{
	AUTO_FREE char *reason =
	        xformat("%s has been Healthy for %s", mirror_watch->name, duration_text(ready_for).text);
	int64_t usual_revision = report->revision;

	report->revision = mirror_watch->version.revision;
	report_state(report, &(struct notice){STATE_READY, mirror_watch->namespace, pod, reason},
	             "revision %" PRId64 " of %s: %s", report->revision, pod, reason);
	report->revision = usual_revision;
}

void mirror_watch_clear(struct mirror_watch *mirror_watch)
{
	pod_watch_clear(&mirror_watch->watch);
	free(mirror_watch->namespace);
	free(mirror_watch->name);
	free(mirror_watch->label);
	buffer_clear(&mirror_watch->reason);
	*mirror_watch = (struct mirror_watch){0};
}
