/* Pods are judged as they arrive and are not kept, so that a list of any length takes little memory. */
#include "guard/job/guard/check.h"

#include "guard/job/look.h"

struct collector {
	struct installer_list *installers;
	const struct claim *claim;
	const struct installer_evidence *evidence;
};

static void collector_add(void *context, struct pod **pod)
{
	const struct collector *collector = context;

	installer_list_add(collector->installers, collector->claim, collector->evidence, *pod);
}

static void collector_reset(void *context)
{
	const struct collector *collector = context;

	installer_list_clear(collector->installers);
}

int check_list_sandboxes(struct session *session, struct deadline deadline, struct sandboxes *sandboxes,
                         struct error *err)
{
	const struct label label = {.key = "app", .value = "installer"};
	const struct sandbox_query query = {.labels = &label, .label_count = 1};

	return session_list_sandboxes(session, &query, deadline, sandboxes, err);
}

/* Each operator counts its own revisions, so one number cannot be compared with those of two namespaces. */
static int refuse_two_namespaces(const struct installer_list *installers, struct error *err)
{
	const struct listed_installer *first = installers->pods.items;

	ARRAY_FOREACH (pod, installers->pods) {
		if (streq(pod->namespace, first->namespace))
			continue;
		error_set(err, FAILURE_INPUT,
		          "--revision is ambiguous: there are installer pods in both %s and %s",
		          first->namespace, pod->namespace);
		return fail_advising(err, "Choose one with --namespace");
	}
	return 0;
}

int check_run(struct session *session, const char *file, const struct claim *claim, struct deadline deadline,
              struct installer_list *installers, struct verdict *verdict, struct error *err)
{
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	const struct installer_evidence evidence = {
	        .node = session->node,
	        .namespace = session->namespace,
	        .sandboxes = &sandboxes,
	        .node_is_known = true,
	};
	struct collector collector = {.installers = installers, .claim = claim, .evidence = &evidence};
	const struct pod_sink sink = {.add = collector_add, .reset = collector_reset, .context = &collector};

	if (check_list_sandboxes(session, deadline, &sandboxes, err) < 0)
		return -1;
	if (look_at_pods(session, file, INSTALLER_SELECTOR, &sink, deadline, err) < 0)
		return -1;
	installer_list_finish(installers, claim, &evidence);
	if (claim->revision != NO_REVISION && refuse_two_namespaces(installers, err) < 0)
		return -1;

	check_report_ignored(session->report, installers, claim);
	installer_list_judge(installers, verdict);
	return 0;
}

void check_report_ignored(struct report *report, const struct installer_list *installers,
                          const struct claim *claim)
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

void check_report_clear(struct report *report, const struct installer_list *installers)
{
	size_t terminated = installer_list_count(installers, INSTALLER_TERMINATED);
	size_t ignored = installer_list_count(installers, INSTALLER_IGNORED);
	AUTO(buffer_clear) struct buffer reason = {0};
	AUTO(buffer_clear) struct buffer where = {0};

	ARRAY_FOREACH (pod, installers->pods)
		report_detail(report, 2, "%s: %s: %s", pod->name, installer_verdict_name(pod->verdict),
		              pod->reason);

	if (terminated > 0)
		buffer_printf(&reason, "%zu installer %s terminated", terminated,
		              terminated == 1 ? "pod has" : "pods have");
	if (ignored > 0) {
		buffer_separate(&reason, ", ");
		buffer_printf(&reason, "%zu %s ignored", ignored, ignored == 1 ? "pod is" : "pods are");
	}
	if (reason.size == 0)
		buffer_puts(&reason, "there is no other installer pod");

	buffer_printf(&where, "on node %s", report->node);
	if (report->namespace)
		buffer_printf(&where, " in namespace %s", report->namespace);
	report_state(report,
	             &(struct notice){.state = STATE_CLEAR,
	                              .reason = reason.data,
	                              .is_routine = installers->pods.count == 0},
	             "%s %s", reason.data, where.data);
}
