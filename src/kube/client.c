/* Sends calls with the present credentials. retry.c decides what follows a failure. */
#include "guard/kube/client.h"

#include "guard/base/limits.h"
#include "guard/base/loop.h"
#include "guard/kube/retry.h"

int client_open(const char *kubeconfig, const char *context, const struct client_observer *observer,
                struct client **opened, struct error *err)
{
	AUTO(client_close) struct client *client = xcalloc(1, sizeof *client);

	client->observer = *observer;
	if (kube_config_load(kubeconfig, context, &client->config, err) < 0)
		return -1;
	if (http_initialise(err) < 0)
		return -1;
	if (endpoint_open(&client->endpoint, &client->config, err) < 0)
		return -1;
	*opened = TAKE(client);
	return 0;
}

void client_close(struct client **client)
{
	if (!*client)
		return;
	http_pool_clear(&(*client)->pool);
	endpoint_close(&(*client)->endpoint);
	credentials_clear(&(*client)->credentials);
	kube_config_clear(&(*client)->config);
	free(TAKE(*client));
}

int client_renew_credentials(struct client *client, bool rejected, msec_t until, struct error *err)
{
	AUTO_FREE char *old_certificate = xstrdup(client->credentials.certificate);

	if (credentials_refresh(&client->credentials, &client->config, rejected, until, err) < 0)
		return -1;
	/* A connection keeps the identity that it was made with. */
	if (!streq(old_certificate, client->credentials.certificate))
		http_pool_distrust(&client->pool);
	return 0;
}

int client_start(struct client *client, struct call *call, msec_t until, bool wakes, struct error *err)
{
	AUTO(strings_clear) struct strings headers = {0};
	AUTO(buffer_clear) struct buffer body = {0};

	call_prepare(call);
	endpoint_add_headers(&client->endpoint, &client->credentials, &headers);
	ARRAY_APPEND(headers, xformat("Accept: %s", text_or(call->request.accept, "application/json")));
	if (call->request.applies)
		strings_add(&headers, "Content-Type: application/apply-patch+yaml");
	else if (streq(call->request.verb, "patch"))
		strings_add(&headers, "Content-Type: application/json-patch+json");
	else if (call->request.body)
		strings_add(&headers, "Content-Type: application/json");

	AUTO_FREE char *url = xformat("%s%s", client->endpoint.base_url, call->path.data);
	const struct http_route route = endpoint_route(&client->endpoint, &client->credentials);
	struct http_request request = {
	        .route = &route,
	        .method = call_method(call),
	        .url = url,
	        .headers = &headers,
	        .deadline = until,
	        .limit = LIMIT_STREAM,
	        .receive = call_receive,
	        .context = call,
	        .wakes = wakes,
	};
	if (call->request.body) {
		buffer_puts(&body, call->request.body);
		request.body = &body;
	}
	return http_start(&client->pool, &request, &call->exchange, err);
}

void client_conclude(struct client *client, struct call *call)
{
	enum http_state state = call->exchange.state;

	call_conclude(call);

	/* HTTP saw nothing wrong with an answer that was cut short, but its connection is no better for that.
	 */
	bool garbled = call->answer == ANSWER_TRANSIENT && call->exchange.status / 100 == 2 &&
	               state != HTTP_TIMED_OUT;
	if (garbled)
		http_pool_distrust(&client->pool);
	if (garbled || state == HTTP_BROKEN || state == HTTP_UNREACHABLE)
		client->last_sign_of_start = monotonic_now();
	if (call->answer == ANSWER_OK)
		client->startup_checked = true;
	if (call->answer == ANSWER_TRANSIENT)
		client->startup_checked = false;

	const char *outcome = call->answer == ANSWER_OK ? "OK" : call->error.message;
	AUTO_FREE char *line = xformat("%s %s: %s", call_method(call), call->path.data, outcome);
	client->observer.trace(client->observer.context, line);
}

int client_ask_readiness(struct client *client, msec_t until, long *status, struct error *err)
{
	AUTO(strings_clear) struct strings headers = {0};
	AUTO(http_exchange_clear) struct http_exchange exchange = {0};
	AUTO_FREE char *url = xformat("%s/readyz", client->endpoint.base_url);
	const struct http_route route = endpoint_route(&client->endpoint, &client->credentials);
	const struct http_request request = {
	        .route = &route,
	        .method = "GET",
	        .url = url,
	        .headers = &headers,
	        .deadline = until,
	        .limit = LIMIT_OBJECT,
	};

	endpoint_add_headers(&client->endpoint, &client->credentials, &headers);
	if (http_perform(&client->pool, &request, &exchange, err) < 0)
		return -1;
	*status = exchange.status;

	AUTO_FREE char *line = xformat("GET /readyz: HTTP %ld", exchange.status);
	client->observer.trace(client->observer.context, line);
	return 0;
}

void client_end_outage(struct client *client)
{
	if (!client->in_outage)
		return;
	client->in_outage = false;
	client->observer.outage(client->observer.context, NULL);
}

int client_fail(const struct client *client, const struct call *call, struct error *err)
{
	AUTO(buffer_clear) struct buffer what = {0};

	call_describe(call, &what);
	*err = call->error;
	error_prefix(err, "cannot %s at %s", what.data, client->endpoint.server);
	return fail_advising(err, SERVER_ADVICE);
}

/* Makes one attempt at each call that has no good answer yet. */
static int attempt_all(struct client *client, struct call *calls, size_t count, msec_t until,
                       struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!call_is_settled(&calls[i]) && client_start(client, &calls[i], until, false, err) < 0)
			return -1;

	for (size_t i = 0; i < count; i++) {
		while (calls[i].exchange.state == HTTP_RUNNING)
			if (loop_run_once(until, err) < 0)
				return -1;
		if (calls[i].answer == ANSWER_NONE)
			client_conclude(client, &calls[i]);
	}
	return 0;
}

/* A failure that may be final comes first, and then the call that asks for the longest pause. */
static const struct call *worst_call(const struct call *calls, size_t count)
{
	const struct call *worst = NULL;

	for (const struct call *call = calls; call < calls + count; call++) {
		if (call_is_settled(call))
			continue;
		if (call->answer != ANSWER_TRANSIENT)
			return call;
		if (!worst || call->exchange.retry_after > worst->exchange.retry_after)
			worst = call;
	}
	return worst;
}

int client_call(struct client *client, struct call *calls, size_t count, struct deadline deadline,
                struct error *err)
{
	struct retry retry = {0};

	deadline = deadline_for_requests(deadline);
	for (;;) {
		if (client_renew_credentials(client, false, deadline.at, err) < 0)
			return -1;
		if (attempt_all(client, calls, count, retry_attempt_end(&retry, deadline), err) < 0) {
			for (size_t i = 0; i < count; i++)
				call_clear(&calls[i]);
			return -1;
		}

		const struct call *worst = worst_call(calls, count);
		if (!worst) {
			client_end_outage(client);
			return 0;
		}

		if (retry_plan(&retry, client, worst, deadline, err) < 0)
			return -1;
		if (loop_sleep(retry.due, err) < 0)
			return -1;
		if (deadline_passed(deadline))
			return retry_give_up(&retry, client, worst, err);
	}
}

int client_call_if_permitted(struct client *client, struct call *call, struct deadline deadline,
                             struct error *err)
{
	if (client_call(client, call, 1, deadline, err) == 0)
		return 0;
	if (err->code == FAILURE_API && call->answer == ANSWER_FORBIDDEN)
		return 0;
	return -1;
}
