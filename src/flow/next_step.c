/* The one thing to do next about a static pod, the most dangerous trouble first. */
#include "guard/flow/status.h"

#include <inttypes.h>

#include "guard/flow/guard.h"

static bool can_roll_back(const struct pod_status *status)
{
	return revisions_contain(&status->pod.on_disk, status->rollback_target) &&
	       !revisions_contain(&status->damaged, status->rollback_target);
}

static void offer_rollback(const struct pod_status *status, const char *lead, struct buffer *out)
{
	if (can_roll_back(status))
		buffer_printf(out, "%s'installer-guard rollback --pod %s' goes to revision %" PRId64, lead,
		              status->pod.name, status->rollback_target);
}

static bool advise_on_disk(const struct pod_status *status, struct buffer *out)
{
	const struct static_pod *pod = &status->pod;
	const struct live_manifest *live = &pod->live;

	if (status->unreadable.code) {
		buffer_puts(out, text_or(status->unreadable.advice, "Mend the file named above"));
	} else if (status->duplicates.count > 0) {
		buffer_printf(out, "Move %s out of the directory: the kubelet may run it instead",
		              status->duplicates.items[0]);
	} else if (status->drift.count == 0) {
		return false;
	} else if (!live->exists || live->problem) {
		buffer_puts(out, "Put a manifest back: 'installer-guard install --manifest FILE --offline'");
		offer_rollback(status, ", or ", out);
	} else if (static_pod_is_edited(pod) && revisions_contain(&pod->on_disk, live->version.revision)) {
		buffer_printf(out,
		              "If the edit is not meant to stay: 'installer-guard rollback --pod %s "
		              "--to-revision %" PRId64 "'",
		              pod->name, live->version.revision);
	} else if (static_pod_is_edited(pod)) {
		buffer_puts(out, "To keep the edit, pass the file to 'installer-guard install --manifest'");
		offer_rollback(status, "; to drop it, ", out);
	} else {
		buffer_puts(out, "Run this revision's install again, which repairs it");
		offer_rollback(status, "; or ", out);
	}
	return true;
}

static bool advise_on_obstacles(const struct pod_status *status, struct buffer *out)
{
	struct error blocked = {0};

	if (survey_advise(&status->installers, &blocked))
		buffer_puts(out, blocked.advice);
	else if (status->hold.reason)
		buffer_printf(out, "When the repair is over: 'installer-guard hold --pod %s --release'",
		              status->pod.name);
	else if (version_is_set(&status->pod.record.pending.version))
		buffer_printf(out, "The %s revision %" PRId64 " was interrupted: run it again",
		              status->pod.record.pending.rollback ? "rollback to" : "install of",
		              status->pod.record.pending.version.revision);
	return out->size > 0;
}

static bool advise_on_mirror(const struct pod_status *status, struct buffer *out)
{
	if (!status->cluster_seen || !status->pod.live.exists ||
	    (status->mirror_is_current && status->health == HEALTH_HEALTHY))
		return false;
	if (!status->mirror_is_current)
		buffer_puts(out, "Give the kubelet a minute, then read 'journalctl -u kubelet'");
	else
		buffer_puts(out, "Find the cause with 'crictl ps -a' and 'crictl logs'");
	offer_rollback(status, "; ", out);
	return true;
}

static void advise(const struct pod_status *status, bool cluster_failed, struct buffer *out)
{
	bool degraded = status->mirror_is_current && status->health == HEALTH_DEGRADED;

	if (advise_on_disk(status, out) || (degraded && advise_on_mirror(status, out)) ||
	    advise_on_obstacles(status, out) || advise_on_mirror(status, out))
		return;
	if (status->cluster_seen || !cluster_failed) {
		buffer_puts(out, "Nothing to do");
		return;
	}
	buffer_puts(out, "See with 'crictl ps -a' whether it runs");
	offer_rollback(status, "; if not, ", out);
}

int status_conclude(struct node_status *status, struct error *err)
{
	const struct pod_status *troubled = NULL;

	ARRAY_FOREACH (each, status->pods) {
		advise(*each, status->cluster_problem.code != FAILURE_NONE, &(*each)->next_step);
		if (!troubled && ((*each)->unreadable.code || (*each)->drift.count > 0))
			troubled = *each;
	}
	if (!troubled)
		return 0;
	if (troubled->unreadable.code)
		error_set(err, FAILURE_GENERAL, "%s", troubled->unreadable.message);
	else
		error_set(err, FAILURE_GENERAL, "%s has drifted: %s: %s", troubled->pod.name,
		          troubled->drift.items->path, troubled->drift.items->problem);
	return fail_advising(err, "%s", troubled->next_step.data);
}
