#include "guard/flow/health.h"

#include "guard/flow/look.h"
#include "guard/kube/actions.h"

static void sink_add(void *checkup, struct pod **pod)
{
	checkup_add(checkup, *pod, wall_now());
}

static void sink_reset(void *checkup)
{
	checkup_clear(checkup);
}

int health_look(struct session *session, const char *file, const char *labels, struct checkup *checkup,
                struct error *err)
{
	const struct pod_sink sink = {.add = sink_add, .reset = sink_reset, .context = checkup};

	if (look_at_pods(session, file, labels, &sink, err) < 0)
		return -1;
	checkup_sort(checkup);
	return 0;
}

int health_conclude(const struct checkup *checkup, struct report *report, struct error *err)
{
	const struct checked_pod *worst = checkup->pods.items;
	AUTO(buffer_clear) struct buffer summary = {0};

	if (checkup_passes(checkup))
		return 0;
	checkup_describe(checkup, &summary);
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
	struct checkup *checkup;
};

static int judge(void *context, const struct pod_set *pods, msec_t *wake, struct error *err)
{
	const struct vigil *vigil = context;
	struct health_wait *wait = vigil->wait;
	struct checkup *checkup = vigil->checkup;
	struct report *report = vigil->session->report;
	AUTO(buffer_clear) struct buffer summary = {0};
	msec_t now = wall_now();

	if (pods->count == 0 && !wait->waited &&
	    kube_check_exists(vigil->session->client, wait->query.node, wait->query.namespace, err) < 0)
		return -1;
	checkup_clear(checkup);
	ARRAY_FOREACH (pod, *pods)
		if (!streq((*pod)->name, wait->except_name) ||
		    !streq((*pod)->namespace, wait->except_namespace))
			checkup_add(checkup, *pod, now);
	checkup_sort(checkup);
	if (checkup_passes(checkup))
		return 1;
	wait->waited = true;
	if (checkup->next_change)
		*wake = earlier(*wake, monotonic_now() + checkup->next_change - now);
	checkup_describe(checkup, &summary);

	const struct checked_pod *worst = checkup->pods.items ?: &(struct checked_pod){0};
	report_next_look(report);
	report_state(report, &(struct notice){STATE_WAITING, worst->namespace, worst->name, summary.data},
	             "for healthy pods: %s", summary.data);
	report_progress(report, summary.data, vigil->session->deadline);
	return 0;
}

int health_wait(struct session *session, struct health_wait *wait, struct checkup *checkup, struct error *err)
{
	AUTO(pod_watch_clear) struct pod_watch watch = session_watch(session, wait->query);
	struct vigil vigil = {session, wait, checkup};
	int passed = pod_watch_until(&watch, session->deadline, judge, &vigil, err);

	report_progress(session->report, NULL, 0);
	if (passed != 0)
		return passed < 0 ? -1 : 0;
	if (health_conclude(checkup, session->report, err) == 0) {
		error_set(err, FAILURE_UNHEALTHY, "the pods passed too late for a last look at them");
		error_advise(err, "Run again");
	}
	return session->timeout ? fail_within(err, "gave up after %s", duration_text(session->timeout).text)
	                        : -1;
}
