/* Puts a installers of installer pods into words. */
#include "guard/job/guard.h"

static const struct listed_installer *last_with(const struct installer_list *installers,
                                                enum installer_verdict verdict)
{
	const struct listed_installer *last = NULL;

	ARRAY_FOREACH (pod, installers->pods)
		if (pod->verdict == verdict && (!last || pod->being_deleted || !last->being_deleted))
			last = pod;
	return last;
}

/* An operator's arguments are out of an admin's reach, so --ignore-pod is not the only advice. */
bool installer_list_advise(const struct installer_list *installers, struct error *err)
{
	const struct listed_installer *pod = last_with(installers, INSTALLER_BLOCKING);

	if (pod && pod->being_deleted)
		error_advise(err,
		             "If 'crictl ps --label io.kubernetes.pod.name=%s' on the node lists nothing, it "
		             "is dead: "
		             "run 'kubectl delete pod -n %s %s --force --grace-period=0'",
		             pod->name, pod->namespace, pod->name);
	else if (pod)
		error_advise(err,
		             "Look at it with 'kubectl describe pod -n %s %s'; if it will never end, delete "
		             "it or run wait or install with --ignore-pod",
		             pod->namespace, pod->name);
	return pod != NULL;
}

static void report_overruled(const struct installer_list *installers, const struct claim *claim,
                             struct report *report)
{
	ARRAY_FOREACH (name, claim->ignored) {
		bool found = false;

		ARRAY_FOREACH (pod, installers->pods)
			found |= pod->verdict == INSTALLER_IGNORED && streq(pod->name, *name);
		if (found)
			report_warning(report, "ignoring installer pod %s: named in --ignore-pod", *name);
		else
			report_warning(report, "--ignore-pod=%s names no other installer pod on this node",
			               *name);
	}
}

int installer_list_conclude(const struct installer_list *installers, const struct claim *claim,
                            struct report *report, struct error *err)
{
	const struct listed_installer *newer = last_with(installers, INSTALLER_NEWER);
	const struct listed_installer *blocker = last_with(installers, INSTALLER_BLOCKING);
	const struct listed_installer *culprit = newer ?: blocker ?: &(struct listed_installer){0};
	AUTO(buffer_clear) struct buffer blockers = {0};

	report_overruled(installers, claim, report);
	report_blame(report, culprit->namespace, culprit->name);
	if (newer) {
		error_set(err, FAILURE_SUPERSEDED, "installer pod %s exists, and its %s", newer->name,
		          newer->reason);
		return fail_advising(err, "Leave the node to that revision");
	}
	if (!blocker)
		return 0;
	installer_list_describe(installers, INSTALLER_BLOCKING, &blockers);
	error_set(err, FAILURE_BLOCKED, "another installer can still write: %s", blockers.data);
	installer_list_advise(installers, err);
	return -1;
}

void installer_list_report_clear(const struct installer_list *installers, struct report *report)
{
	size_t terminated = installer_list_count(installers, INSTALLER_TERMINATED),
	       ignored = installer_list_count(installers, INSTALLER_IGNORED);
	AUTO(buffer_clear) struct buffer reason = {0};

	ARRAY_FOREACH (pod, installers->pods)
		report_detail(report, 2, "%s: %s: %s", pod->name, installer_verdict_name(pod->verdict),
		              pod->reason);
	if (terminated > 0)
		buffer_printf(&reason, "%zu installer pod%s terminated", terminated,
		              terminated == 1 ? " has" : "s have");
	if (ignored > 0)
		buffer_printf(&reason, "%s%zu %s ignored", terminated > 0 ? ", " : "", ignored,
		              ignored == 1 ? "pod is" : "pods are");
	if (reason.size == 0)
		buffer_puts(&reason, "there is no other installer pod");
	report_state(report, &(struct notice){.state = STATE_CLEAR, .reason = reason.data},
	             "%s on node %s%s%s", reason.data, report->node,
	             report->namespace ? " in namespace " : "", report->namespace ?: "");
}
