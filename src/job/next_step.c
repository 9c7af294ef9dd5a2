/* The one thing to do next about a static pod, the most dangerous trouble first. */
#include "guard/job/status.h"

#include <inttypes.h>

#include "guard/base/file.h"
#include "guard/job/guard.h"

#define RECENT MINUTES(5)

static bool can_roll_back(const struct pod_status *status)
{
	return revisions_contain(&status->pod.on_disk, status->rollback_target) &&
	       !revisions_contain(&status->damaged, status->rollback_target);
}

static void offer_rollback(const struct pod_status *status, struct buffer *out)
{
	if (!can_roll_back(status))
		return;
	buffer_separate(out, ". ");
	buffer_printf(out, "To go back to revision %" PRId64 ": 'installer-guard rollback --pod %s'",
	              status->rollback_target, status->pod.name);
}

static void advise_on_hold(const struct pod_status *status, struct buffer *out)
{
	buffer_printf(out,
	              "A repair is under way. When it is over: 'installer-guard hold --pod %s --release'",
	              status->pod.name);
}

/* Each of two copies is the other's duplicate, and to move both would stop the pod. */
static void advise_on_duplicate(const struct pod_status *status, struct buffer *out)
{
	const char *other = status->duplicates.items[0];

	if (status->pod.on_disk.count > 0 || !has_suffix(other, ".yaml"))
		buffer_printf(out, "Move %s out of the directory: the kubelet may run it instead", other);
	else
		buffer_printf(out,
		              "%s defines the same pod as another file. If it is the copy, move it out of "
		              "the directory",
		              status->pod.manifest_name);
}

static void advise_on_drift(const struct pod_status *status, struct buffer *out)
{
	const struct snapshot *pod = &status->pod;
	const struct live_manifest *live = &pod->live;

	if (status->hold.reason) {
		advise_on_hold(status, out);
	} else if (!live->exists || live->problem) {
		offer_rollback(status, out);
		buffer_separate(out, ". ");
		buffer_printf(out,
		              "To use a manifest of your own: 'installer-guard install --manifest FILE --pod "
		              "%s --offline'",
		              pod->name);
	} else if (history_is_edited(pod) && revisions_contain(&pod->on_disk, live->version.revision)) {
		buffer_printf(out,
		              "To drop the edit: 'installer-guard rollback --pod %s --to-revision %" PRId64
		              "'",
		              pod->name, live->version.revision);
	} else {
		buffer_puts(
		        out,
		        history_is_edited(pod)
		                ? "To keep the edit, pass the file to 'installer-guard install --manifest'"
		                : "Run this revision's install again, which repairs it");
		offer_rollback(status, out);
	}
}

static bool advise_on_disk(const struct pod_status *status, struct buffer *out)
{
	if (status->unreadable.code)
		buffer_puts(out, text_or(status->unreadable.advice, "Mend the file named above"));
	else if (status->duplicates.count > 0)
		advise_on_duplicate(status, out);
	else if (status->drift.count > 0)
		advise_on_drift(status, out);
	return out->size > 0;
}

static bool advise_on_installers(const struct pod_status *status, struct buffer *out)
{
	const struct activation *pending = &status->pod.record.pending;
	const struct pod *failed = status->failed_installer;
	struct verdict blocked;

	installer_list_judge(&status->installers, &blocked);

	if (status->hold.reason)
		advise_on_hold(status, out);
	else if (blocked.kind == VERDICT_BLOCKED)
		buffer_printf(out, "An installer needs a minute or two. %s", blocked.advice);
	else if (failed)
		buffer_printf(out, "Read why the installer failed: 'kubectl logs -n %s %s'",
		              failed->namespace, failed->name);
	else if (version_is_set(&pending->version))
		buffer_printf(out, "The %s revision %" PRId64 " was interrupted: run it again",
		              pending->rollback ? "rollback to" : "install of", pending->version.revision);
	return out->size > 0;
}

static bool advise_on_mirror(const struct pod_status *status, struct buffer *out)
{
	msec_t now = wall_now();

	if (!status->cluster_seen || !status->pod.live.exists)
		return false;
	if (!status->mirror_is_current && now - modified_at(&status->pod.live.status) < RECENT)
		buffer_puts(out, "Give the kubelet a minute, then read 'journalctl -u kubelet'");
	else if (!status->mirror_is_current)
		buffer_puts(out, "Read in 'journalctl -u kubelet' why the manifest does not run");
	else if (status->health != HEALTH_HEALTHY)
		buffer_puts(out, "Find the cause with 'crictl ps -a' and 'crictl logs'");
	else if (now - status->restarted_at < RECENT)
		buffer_puts(out, "It has just restarted, and may be in a crash loop: see 'crictl ps -a' and "
		                 "'crictl logs'");
	else
		return false;
	offer_rollback(status, out);
	return true;
}

static void advise(const struct node_status *node, const struct pod_status *status, struct buffer *out)
{
	bool degraded = status->mirror_is_current && status->health == HEALTH_DEGRADED;

	if (advise_on_disk(status, out) || (degraded && advise_on_mirror(status, out)) ||
	    advise_on_installers(status, out) || advise_on_mirror(status, out))
		return;
	if (status->cluster_seen) {
		buffer_puts(out, "Nothing to do");
	} else if (node->cluster_down) {
		buffer_puts(out, "See with 'crictl ps -a' whether it runs");
		offer_rollback(status, out);
	} else {
		buffer_puts(out, "Nothing to do on disk");
		if (node->cluster_problem.advice[0])
			buffer_printf(out, ". To see the cluster too: %s", node->cluster_problem.advice);
	}
}

int status_conclude(struct node_status *status, struct error *err)
{
	const struct pod_status *troubled = NULL;

	ARRAY_FOREACH (each, status->pods) {
		advise(status, *each, &(*each)->next_step);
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
