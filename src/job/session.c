/* Opens the sources of evidence, and tells the report what becomes of them. */
#include "guard/job/session.h"

#include <unistd.h>

#include "guard/model/names.h"

#define EVENT_TIME SECONDS(3)
/* A run may outlive its deadline by this much, to say why it failed. */
#define LATE_EVENT_TIME 600
/* A runtime answers in milliseconds, so even a run whose time is up can afford to ask. */
#define LEAST_RUNTIME_TIME 500

static void on_outage(void *context, const char *cause)
{
	struct report *report = context;

	if (report->expects_outage)
		return;
	if (cause)
		report_warning(report, "the API server is unavailable; trying again: %s", cause);
	else
		report_detail(report, 0, "the API server answers again");
}

static void on_trace(void *report, const char *line)
{
	report_detail(report, 4, "%s", line);
}

void session_inherit_credentials(struct session *session, const char *kubeconfig, const char *context)
{
	/* The kubeconfig may have been a temporary file. Its context means nothing in any other. */
	if (kubeconfig && access(kubeconfig, R_OK) < 0)
		return;
	session->kubeconfig = text_or(session->kubeconfig, kubeconfig);
	session->context = text_or(session->context, context);
}

int session_connect(struct session *session, struct error *err)
{
	const struct client_observer observer = {
	        .outage = on_outage, .trace = on_trace, .context = session->report};

	if (client_open(session->kubeconfig, session->context, &observer, &session->client, err) < 0)
		return -1;

	/* Nobody chose the node's own credentials, so their use is always reported. */
	int verbosity = session->client->config.is_nodes_own ? 0 : 3;
	report_detail(session->report, verbosity, "using %s, with the server %s",
	              session->client->config.origin, session->client->endpoint.server);
	return 0;
}

int session_reach_server(struct session *session, msec_t patience, struct error *err)
{
	struct call call = call_for((struct api_request){
	        .verb = "get", .resource = "nodes", .name = session->node, .tolerated = ANSWER_NOT_FOUND});

	if (!session->client && session_connect(session, err) < 0)
		return -1;

	int result = client_call_if_permitted(session->client, &call, deadline_in(patience), err);
	call_clear(&call);
	return result;
}

int session_default_namespace(struct session *session, struct error *err)
{
	const struct kube_config *config = &session->client->config;
	const char *namespace = text_or(config->namespace, "default");

	if (session->namespace)
		return 0;
	if (!is_dns_label(namespace)) {
		error_set(err, FAILURE_INPUT, "%s: \"%.80s\" is not a valid namespace", config->origin,
		          namespace);
		return fail_advising(err, "Pass --namespace");
	}

	session->default_namespace = xstrdup(namespace);
	session->namespace = session->default_namespace;
	session->report->namespace = session->default_namespace;
	return 0;
}

const char *session_second_namespace(const struct session *session, const struct manifest *manifest)
{
	if (!session->default_namespace || streq(session->default_namespace, manifest->namespace))
		return NULL;
	return is_dns_label(manifest->namespace) ? manifest->namespace : NULL;
}

int session_open_runtime(struct session *session, struct error *err)
{
	if (runtime_open(session->runtime_endpoint, monotonic_now() + RUNTIME_PATIENCE, &session->runtime,
	                 err) < 0)
		return -1;

	if (runtime_present(session->runtime))
		report_detail(session->report, 3, "using the container runtime at %s",
		              runtime_socket(session->runtime));
	else if (runtime_refused(session->runtime))
		report_warning(session->report, "going on without the container runtime: %s",
		               runtime_absence(session->runtime));
	return 0;
}

int session_require_runtime(struct session *session, struct error *err)
{
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	const struct sandbox_query query = {.only_static = true};

	if (runtime_list(session->runtime, &query, monotonic_now() + RUNTIME_PATIENCE, &sandboxes, err) < 0)
		return -1;
	if (!sandboxes.seen) {
		error_set(err, FAILURE_INPUT, "%s",
		          text_or(runtime_absence(session->runtime), "there is none"));
		return fail_advising(err, "Name its socket with --runtime-endpoint");
	}

	/* Under a wrong name we would never find the new pod, and would undo a good change. */
	AUTO_FREE char *suffix = xformat("-%s", session->node);
	ARRAY_FOREACH (sandbox, sandboxes.list)
		if (has_suffix(sandbox->name, suffix))
			return 0;
	if (sandboxes.list.count == 0)
		return 0;
	error_set(err, FAILURE_INPUT, "its static pods, such as %s, are not those of a node called %s",
	          sandboxes.list.items[0].name, session->node);
	return fail_advising(err, "Pass the kubelet's name for this node with --node");
}

void session_disconnect(struct session *session)
{
	client_close(&session->client);
	runtime_free(&session->runtime);
}

void session_clear(struct session *session)
{
	session_disconnect(session);
	free(TAKE(session->default_namespace));
}

int session_list_sandboxes(struct session *session, const struct sandbox_query *query,
                           struct deadline deadline, struct sandboxes *sandboxes, struct error *err)
{
	msec_t now = monotonic_now();
	msec_t until = deadline_for_requests(deadline).at;

	/* A runtime that hangs must leave time for the API server, unless we cannot do without it. */
	if (!runtime_was_named(session->runtime))
		until = now + (until - now) / 4;
	if (runtime_list(session->runtime, query, later(until, now + LEAST_RUNTIME_TIME), sandboxes, err) ==
	    0)
		return 0;
	if (err->code >= FAILURE_SIGNAL || runtime_was_named(session->runtime))
		return -1;

	report_warning(session->report, "going on without the container runtime: %s", err->message);
	return 0;
}

struct watch_options session_watch_options(const struct session *session)
{
	return (struct watch_options){.poll_interval = session->poll_interval, .last_look = true};
}

void session_post_event(struct session *session, const struct event *event, struct deadline deadline)
{
	msec_t time_left = deadline_for_requests(deadline).at - monotonic_now();
	struct error err = {0};

	if (kube_post_event(session->client, event,
	                    deadline_in(clamp(time_left, LATE_EVENT_TIME, EVENT_TIME)), &err) == 0)
		return;
	if (err.code < FAILURE_SIGNAL)
		report_warning(session->report, "the Event %s was not posted: %s", event->reason,
		               err.message);
}
