/* Decides what follows a failed attempt: new credentials, a pause, or the end. */
#include "guard/kube/retry.h"

#define FIRST_PAUSE 100
/* A server that has just started refuses even good credentials, until its caches are filled. */
#define STARTUP_GRACE SECONDS(10)

msec_t retry_attempt_end(const struct retry *retry, struct deadline deadline)
{
	msec_t timeout = clamp(deadline_length(deadline) / 4, SECONDS(1), SECONDS(15));

	/* Doubling lets a slow server finish, once a frozen connection has been ruled out. */
	timeout <<= earlier(retry->timeouts, 4);
	return earlier(monotonic_now() + timeout, deadline.at);
}

msec_t retry_back_off(msec_t *pause, struct deadline deadline)
{
	msec_t longest = clamp(deadline_length(deadline) / 16, 500, SECONDS(5));

	*pause = clamp(*pause * 2, FIRST_PAUSE, longest);
	return jitter(*pause);
}

static bool may_be_starting(const struct client *client)
{
	return client->last_sign_of_start && monotonic_now() - client->last_sign_of_start < STARTUP_GRACE;
}

static bool is_worth_retrying(const struct retry *retry, const struct client *client, const struct call *call)
{
	if (retry->patient || (call->answer & (ANSWER_TRANSIENT | ANSWER_EXPIRED)))
		return true;
	return (call->answer & (ANSWER_FORBIDDEN | ANSWER_UNAUTHORIZED)) && may_be_starting(client);
}

/* Sets `reauthenticated` if the next attempt may present other credentials than those that were rejected. */
static int reauthenticate(struct retry *retry, struct client *client, msec_t until, struct error *err)
{
	unsigned generation = client->credentials.generation;

	if (client_renew_credentials(client, true, until, err) < 0)
		return -1;
	retry->reauthenticated = client->credentials.generation != generation;

	/* The file may have been renewed since the connection was made. */
	if (client->config.certificate.file) {
		http_pool_distrust(&client->pool);
		retry->reauthenticated = true;
	}
	return 0;
}

int retry_plan(struct retry *retry, struct client *client, const struct call *call, struct deadline deadline,
               struct error *err)
{
	if (call->answer == ANSWER_UNAUTHORIZED && !retry->reauthenticated) {
		if (reauthenticate(retry, client, deadline.at, err) < 0)
			return -1;
		if (retry->reauthenticated) {
			retry->cause = call->error;
			retry->due = monotonic_now();
			return 0;
		}
	}

	/*
	 * A server that is starting refuses everyone, and a run may begin at that moment. Anyone may ask a
	 * server that has started whether it is ready, so that tells the two apart.
	 */
	if (call->answer == ANSWER_FORBIDDEN && !client->startup_checked &&
	    !is_worth_retrying(retry, client, call)) {
		long status;

		client->startup_checked = true;
		if (client_ask_readiness(client, retry_attempt_end(retry, deadline), &status, err) < 0)
			return -1;
		/* It may have become ready only since it refused us. */
		if (status == 200) {
			retry->cause = call->error;
			retry->due = monotonic_now();
			return 0;
		}
		if (status == 0 || status == 403 || status >= 500)
			client->last_sign_of_start = monotonic_now();
	}
	if (!is_worth_retrying(retry, client, call))
		return client_fail(client, call, err);

	/* An attempt that our own deadline cut short says less about the server than the one before it. */
	bool timed_out = call->exchange.state == HTTP_TIMED_OUT;
	bool cut_short = timed_out && deadline_passed(deadline);
	if (!cut_short || !retry->cause.code)
		retry->cause = call->error;
	if (!cut_short) {
		if (!client->in_outage)
			client->observer.outage(client->observer.context, call->error.message);
		client->in_outage = true;
		client->last_failure = monotonic_now();
	}

	msec_t pause = later(retry_back_off(&retry->pause, deadline), call->exchange.retry_after);
	retry->due = earlier(monotonic_now() + pause, deadline.at);
	retry->timeouts += timed_out;
	retry->reauthenticated = false;
	return 0;
}

int retry_give_up(const struct retry *retry, const struct client *client, const struct call *call,
                  struct error *err)
{
	AUTO(buffer_clear) struct buffer what = {0};

	call_describe(call, &what);
	*err = retry->cause;
	error_prefix(err, "cannot %s at %s by the deadline", what.data, client->endpoint.server);
	return fail_advising(err, SERVER_ADVICE);
}
