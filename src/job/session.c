#include "guard/job/session.h"

#include "guard/base/signals.h"
#include "guard/kube/actions.h"
#include "guard/model/names.h"

#define ONE_LOOK_BUDGET SECONDS(10)
#define EVENT_BUDGET SECONDS(3)
#define LATE_EVENT_BUDGET 600 /* a run may outlive its deadline by this much, to say why it failed */

static void apply_budget(struct session *session)
{
	client_set_budget(session->client, session->timeout ?: ONE_LOOK_BUDGET);
	if (session->timeout)
		session->client->deadline = session->deadline;
}

void session_start(struct session *session, msec_t timeout)
{
	session->timeout = timeout;
	session->started = monotonic_now();
	session->deadline = session->started + timeout;
	if (session->client)
		apply_budget(session);
}

static msec_t on_tick(void *report)
{
	return report_tick(report);
}

static void on_outage(void *report, const char *cause)
{
	if (cause)
		report_warning(report, "the API server is unavailable; trying again: %s", cause);
	else
		report_detail(report, 0, "the API server answers again");
}

static void on_trace(void *report, const char *line)
{
	report_detail(report, 4, "%s", line);
}

int session_connect(struct session *session, struct error *err)
{
	const struct client_observer observer = {on_tick, on_outage, on_trace, session->report};

	if (client_open(session->kubeconfig, session->context, &observer, &session->client, err) < 0)
		return -1;
	apply_budget(session);
	report_detail(session->report, 3, "using %s, with the server %s", session->client->config.origin,
	              transport_server(session->client->transport));
	return 0;
}

int session_default_namespace(struct session *session, struct error *err)
{
	if (session->namespace)
		return 0;

	const char *namespace = text_or(session->client->config.namespace, "default");
	if (!is_dns_label(namespace)) {
		error_set(err, FAILURE_INPUT, "%s: \"%.80s\" is not a valid namespace",
		          session->client->config.origin, namespace);
		return fail_advising(err, "Pass --namespace");
	}
	session->namespace = session->report->namespace = session->default_namespace = xstrdup(namespace);
	return 0;
}

int session_sleep(struct session *session, msec_t until, struct error *err)
{
	if (session->client)
		return client_sleep(session->client, until, err);
	while (monotonic_now() < until)
		if (sleep_until(earlier(until, report_tick(session->report)), -1, err) < 0)
			return -1;
	return 0;
}

void session_disconnect(struct session *session)
{
	client_close(&session->client);
}

void session_clear(struct session *session)
{
	session_disconnect(session);
	free(TAKE(session->default_namespace));
}

struct pod_watch session_watch(const struct session *session, struct pod_query query)
{
	return (struct pod_watch){.client = session->client,
	                          .query = query,
	                          .poll_interval = session->poll_interval,
	                          .renewal = session->watch_renewal};
}

void session_post_event(struct session *session, const struct event *event)
{
	struct client *client = session->client;
	msec_t deadline = client->deadline, now = monotonic_now();
	struct error err;

	client->last_disconnection = 0; /* a refusal is not worth waiting out */
	client->deadline = clamp(deadline, now + LATE_EVENT_BUDGET, now + EVENT_BUDGET);
	if (kube_post_event(client, event, &err) < 0 && err.code < FAILURE_SIGNAL)
		report_warning(session->report, "the Event %s was not posted: %s", event->reason,
		               err.message);
	client->deadline = deadline;
}
