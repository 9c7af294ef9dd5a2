/* The health gate. policy/pods/health.c judges each pod. */
#include "guard/job/pods/health.h"

#include "guard/base/loop.h"
#include "guard/job/look.h"
#include "guard/kube/names.h"
#include "guard/observe/pod_watch.h"

static void judge(struct health_report *pods, struct verdict *verdict)
{
	AUTO(buffer_clear) struct buffer summary = {0};

	health_report_sort(pods);
	if (health_report_passes(pods)) {
		*verdict = (struct verdict){.kind = VERDICT_OK};
		return;
	}

	health_report_describe(pods, &summary);
	verdict_set(verdict, VERDICT_UNHEALTHY, "%s", summary.data);

	const struct checked_pod *worst = pods->pods.items;
	if (!worst || worst->health == HEALTH_HEALTHY) {
		verdict_advise(verdict, "Check the selector, the namespace and the node");
		return;
	}
	verdict_blame(verdict, worst->namespace, worst->name);
	verdict_advise(verdict, "Look at it with 'kubectl describe pod -n %s %s'",
	               shell_word(worst->namespace).text, shell_word(worst->name).text);
}

static void sink_add(void *pods, struct pod **pod)
{
	health_report_add(pods, *pod, wall_now());
}

static void sink_reset(void *pods)
{
	health_report_clear(pods);
}

int health_look(struct session *session, const char *file, const char *labels, struct deadline deadline,
                struct health_report *pods, struct verdict *verdict, struct error *err)
{
	const struct pod_sink sink = {.add = sink_add, .reset = sink_reset, .context = pods};

	if (look_at_pods(session, file, labels, &sink, deadline, err) < 0)
		return -1;
	judge(pods, verdict);
	return 0;
}

int health_wait(struct session *session, const struct query *query, struct deadline deadline,
                struct health_report *pods, struct verdict *verdict, struct error *err)
{
	const struct watch_options options = session_watch_options(session);
	AUTO(pod_watch_clear) struct pod_watch selected = {0};
	struct watch *watch = &selected.watch;
	struct report *report = session->report;
	bool waited = false;

	pod_watch_open(&selected, session->client, query, &options, NULL);
	for (;;) {
		if (watch_sync(watch, deadline, err) < 0) {
			if (!watch_ran_out_of_time(watch, deadline, err))
				return -1;
			break;
		}
		if (selected.pods.count == 0 && !waited &&
		    kube_check_exists(session->client, query->node, query->namespace, deadline, err) < 0)
			return -1;

		struct instant now = instant_now();
		health_report_clear(pods);
		ARRAY_FOREACH (pod, selected.pods)
			health_report_add(pods, *pod, now.wall);
		judge(pods, verdict);

		if (verdict->kind == VERDICT_OK && watch->fresh) {
			report_progress(report, NULL, 0);
			return 0;
		}
		if (verdict->kind == VERDICT_OK) {
			watch_ask_again(watch);
			continue;
		}

		const struct notice notice = {
		        .state = STATE_WAITING,
		        .namespace = text_or(verdict->namespace, NULL),
		        .pod = text_or(verdict->pod, NULL),
		        .reason = verdict->reason,
		};
		waited = true;
		report_next_look(report);
		report_state(report, &notice, "for healthy pods: %s", verdict->reason);
		if (deadline_passed(deadline))
			break;

		msec_t wake = deadline.at;
		if (pods->next_change)
			wake = earlier(wake, now.monotonic + pods->next_change - now.wall);
		report_progress(report, verdict->reason, deadline.at);
		if (watch_arm(watch, deadline, &wake, err) < 0)
			return -1;
		if (loop_wait(wake, err) < 0)
			return -1;
	}

	report_progress(report, NULL, 0);
	if (verdict->kind == VERDICT_OK) {
		verdict_set(verdict, VERDICT_UNHEALTHY, "the pods passed too late for a last look at them");
		verdict_advise(verdict, "Run again");
	}
	if (deadline_length(deadline) > 0)
		verdict_prefix(verdict, "gave up after %s", duration_text(deadline_length(deadline)).text);
	return 0;
}
