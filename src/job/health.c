#include "guard/job/health.h"

#include "guard/job/look.h"
#include "guard/kube/actions.h"

static void sink_add(void *verdicts, struct pod **pod)
{
	health_report_add(verdicts, *pod, wall_now());
}

static void sink_reset(void *verdicts)
{
	health_report_clear(verdicts);
}

int health_look(struct session *session, const char *file, const char *labels, struct health_report *verdicts,
                struct error *err)
{
	const struct pod_sink sink = {.add = sink_add, .reset = sink_reset, .context = verdicts};

	if (look_at_pods(session, file, labels, &sink, err) < 0)
		return -1;
	health_report_sort(verdicts);
	return 0;
}

int health_conclude(const struct health_report *verdicts, struct report *report, struct error *err)
{
	const struct checked_pod *worst = verdicts->pods.items;
	AUTO(buffer_clear) struct buffer summary = {0};

	if (health_report_passes(verdicts))
		return 0;
	health_report_describe(verdicts, &summary);
	error_set(err, FAILURE_UNHEALTHY, "%s", summary.data);
	if (!worst || worst->health == HEALTH_HEALTHY)
		return fail_advising(err, "Check the selector, the namespace and the node");
	report_blame(report, worst->namespace, worst->name);
	return fail_advising(err, "Look at it with 'kubectl describe pod -n %s %s'", worst->namespace,
	                     worst->name);
}

struct vigil {
	struct session *session;
	struct health_wait *wait;
	struct health_report *verdicts;
};

static int judge(void *context, const struct pod_set *pods, msec_t *wake, struct error *err)
{
	const struct vigil *vigil = context;
	struct health_wait *wait = vigil->wait;
	struct health_report *verdicts = vigil->verdicts;
	struct report *report = vigil->session->report;
	AUTO(buffer_clear) struct buffer summary = {0};
	msec_t now = wall_now();

	if (pods->count == 0 && !wait->waited &&
	    kube_check_exists(vigil->session->client, wait->query.node, wait->query.namespace, err) < 0)
		return -1;
	health_report_clear(verdicts);
	ARRAY_FOREACH (pod, *pods)
		if (!streq((*pod)->name, wait->except_name) ||
		    !streq((*pod)->namespace, wait->except_namespace))
			health_report_add(verdicts, *pod, now);
	health_report_sort(verdicts);
	if (health_report_passes(verdicts))
		return 1;
	wait->waited = true;
	if (verdicts->next_change)
		*wake = earlier(*wake, monotonic_now() + verdicts->next_change - now);
	health_report_describe(verdicts, &summary);

	const struct checked_pod *worst = verdicts->pods.items ?: &(struct checked_pod){0};
	report_next_look(report);
	report_state(report, &(struct notice){STATE_WAITING, worst->namespace, worst->name, summary.data},
	             "for healthy pods: %s", summary.data);
	report_progress(report, summary.data, vigil->session->deadline);
	return 0;
}

int health_wait(struct session *session, struct health_wait *wait, struct health_report *verdicts,
                struct error *err)
{
	AUTO(pod_watch_clear) struct pod_watch watch = session_watch(session, wait->query);
	struct vigil vigil = {session, wait, verdicts};
	int passed = pod_watch_until(&watch, session->deadline, judge, &vigil, err);

	report_progress(session->report, NULL, 0);
	if (passed != 0)
		return passed < 0 ? -1 : 0;
	if (health_conclude(verdicts, session->report, err) == 0) {
		error_set(err, FAILURE_UNHEALTHY, "the pods passed too late for a last look at them");
		error_advise(err, "Run again");
	}
	return session->timeout ? fail_within(err, "gave up after %s", duration_text(session->timeout).text)
	                        : -1;
}
