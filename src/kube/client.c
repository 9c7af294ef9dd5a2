#include "guard/kube/client.h"

#define FIRST_PAUSE 100
/* A server that has just started refuses even good credentials, until its caches are filled. */
#define STARTUP_GRACE SECONDS(10)

int client_open(const char *kubeconfig, const char *context, const struct client_observer *observer,
                struct client **opened, struct error *err)
{
	AUTO(client_close) struct client *client = xcalloc(1, sizeof *client);

	client->observer = *observer;
	if (kube_config_load(kubeconfig, context, &client->config, err) < 0 ||
	    transport_open(&client->config, &client->transport, err) < 0)
		return -1;
	*opened = TAKE(client);
	return 0;
}

void client_close(struct client **client)
{
	if (!*client)
		return;
	transport_close(&(*client)->transport);
	credentials_clear(&(*client)->credentials);
	kube_config_clear(&(*client)->config);
	free(TAKE(*client));
}

void client_set_budget(struct client *client, msec_t budget)
{
	client->budget = budget;
	client->deadline = monotonic_now() + budget;
}

int client_poll(struct client *client, msec_t until, int fd, struct error *err)
{
	return transport_poll(client->transport,
	                      earlier(until, client->observer.tick(client->observer.context)), fd, err);
}

int client_sleep(struct client *client, msec_t until, struct error *err)
{
	while (monotonic_now() < until)
		if (client_poll(client, until, -1, err) < 0)
			return -1;
	return 0;
}

static int refresh_credentials(struct client *client, bool rejected, struct error *err)
{
	AUTO_FREE char *certificate = xstrdup(client->credentials.certificate);

	if (credentials_refresh(&client->credentials, &client->config, rejected, client->deadline, err) < 0)
		return -1;
	if (!streq(certificate, client->credentials.certificate)) /* a connection keeps its identity */
		transport_distrust(client->transport);
	return 0;
}

static int launch(struct client *client, struct call *call, msec_t deadline, struct error *err)
{
	call_prepare(call, deadline);
	return transport_start(client->transport, &call->exchange, &client->credentials, err);
}

int client_start(struct client *client, struct call *call, msec_t deadline, struct error *err)
{
	return refresh_credentials(client, false, err) < 0 ? -1 : launch(client, call, deadline, err);
}

void client_conclude(struct client *client, struct call *call)
{
	const struct exchange *exchange = &call->exchange;

	call_conclude(call);
	if (exchange->state == EXCHANGE_BROKEN)
		client->last_disconnection = monotonic_now();

	AUTO_FREE char *line = xformat("%s %s: %s", exchange->method, exchange->path,
	                               call->answer == ANSWER_OK ? "OK" : call->error.message);
	client->observer.trace(client->observer.context, line);
}

static bool is_settled(const struct call *call)
{
	return call->answer & (ANSWER_OK | call->tolerated);
}

static int run_all(struct client *client, struct call *calls, size_t count, msec_t deadline,
                   struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!is_settled(&calls[i]) && launch(client, &calls[i], deadline, err) < 0)
			return -1;
	for (size_t i = 0; i < count; i++) {
		while (calls[i].exchange.state == EXCHANGE_RUNNING)
			if (client_poll(client, deadline, -1, err) < 0)
				return -1;
		if (calls[i].answer == ANSWER_NONE)
			client_conclude(client, &calls[i]);
	}
	return 0;
}

static bool is_starting_up(const struct client *client, const struct call *call)
{
	return (call->answer & (ANSWER_FORBIDDEN | ANSWER_UNAUTHORIZED)) && client->last_disconnection &&
	       monotonic_now() - client->last_disconnection < STARTUP_GRACE;
}

int client_attempt(struct client *client, struct call *calls, size_t count, const struct retry *retry,
                   struct error *err)
{
	/* Doubling lets a slow server finish, after a frozen connection was ruled out. */
	msec_t timeout = clamp(client->budget / 4, SECONDS(1), SECONDS(15)) << earlier(retry->timeouts, 4);
	bool settled = true;

	if (refresh_credentials(client, false, err) < 0)
		return -1;
	int result = run_all(client, calls, count, earlier(client->deadline, monotonic_now() + timeout), err);
	for (size_t i = 0; i < count; i++) {
		transport_cancel(client->transport, &calls[i].exchange);
		settled &= is_settled(&calls[i]);
	}
	if (settled && TAKE(client->in_outage))
		client->observer.outage(client->observer.context, NULL);
	return result;
}

msec_t client_backoff(const struct client *client, msec_t *pause)
{
	*pause = clamp(*pause * 2, FIRST_PAUSE, clamp(client->budget / 16, 500, SECONDS(5)));
	return jitter(*pause);
}

static int fail_call(const struct client *client, const struct call *call, const struct error *cause,
                     const char *when, struct error *err)
{
	AUTO(buffer_clear) struct buffer what = {0};

	call_describe(call, &what);
	*err = *cause;
	error_prefix(err, "cannot %s at %s%s", what.data, transport_server(client->transport), when);
	return fail_advising(err, "Check that the API server is up, and that the address is right");
}

/* The next attempt has other credentials, or else the rejection is final. */
static int reauthenticate(struct client *client, struct retry *retry, struct error *err)
{
	unsigned generation = client->credentials.generation;

	if (retry->reauthenticated)
		return 0;
	if (refresh_credentials(client, true, err) < 0)
		return -1;
	/* The file may have been renewed since the connection was made. */
	if (client->config.certificate.file)
		transport_distrust(client->transport);
	retry->reauthenticated =
	        client->credentials.generation != generation || client->config.certificate.file;
	return retry->reauthenticated;
}

int client_recover(struct client *client, const struct call *call, struct retry *retry, struct error *err)
{
	int renewed = call->answer == ANSWER_UNAUTHORIZED ? reauthenticate(client, retry, err) : 0;

	if (renewed != 0)
		return renewed < 0 ? -1 : 0;
	if (!(call->answer & (ANSWER_TRANSIENT | ANSWER_EXPIRED)) && !client->patient &&
	    !is_starting_up(client, call))
		return fail_call(client, call, &call->error, "", err);

	/* An attempt that our own deadline cut short says less about the server than the one before it. */
	bool timed_out = call->exchange.state == EXCHANGE_TIMED_OUT;
	bool cut_short = timed_out && monotonic_now() >= client->deadline;
	if (!cut_short || !retry->cause.code)
		retry->cause = call->error;
	retry->timeouts += timed_out;
	retry->reauthenticated = false;
	if (!cut_short) {
		client->last_failure = monotonic_now();
		if (!client->in_outage)
			client->observer.outage(client->observer.context, call->error.message);
		client->in_outage = true;
	}

	msec_t next =
	        monotonic_now() + later(client_backoff(client, &retry->pause), call->exchange.retry_after);
	if (client_sleep(client, earlier(next, client->deadline), err) < 0)
		return -1;
	return monotonic_now() < client->deadline
	               ? 0
	               : fail_call(client, call, &retry->cause, " by the deadline", err);
}

/* A final failure comes first; then the call that asks for the longest pause. */
static const struct call *worst_call(const struct call *calls, size_t count)
{
	const struct call *worst = NULL;

	for (const struct call *call = calls; call < calls + count; call++) {
		if (is_settled(call))
			continue;
		if (call->answer != ANSWER_TRANSIENT)
			return call;
		if (!worst || call->exchange.retry_after > worst->exchange.retry_after)
			worst = call;
	}
	return worst;
}

int client_call(struct client *client, struct call *calls, size_t count, struct error *err)
{
	struct retry retry = {0};

	for (;;) {
		if (client_attempt(client, calls, count, &retry, err) < 0)
			return -1;

		const struct call *worst = worst_call(calls, count);
		if (!worst)
			return 0;
		if (client_recover(client, worst, &retry, err) < 0)
			return -1;
	}
}

int client_call_if_permitted(struct client *client, struct call *call, struct error *err)
{
	if (client_call(client, call, 1, err) == 0)
		return 0;
	return err->code == FAILURE_API && call->answer == ANSWER_FORBIDDEN ? 0 : -1;
}
