/* The connection to an API server: who we are to it, and whether it answers. */
#pragma once

#include "guard/base/deadline.h"
#include "guard/kube/call.h"
#include "guard/kube/endpoint.h"

struct client_observer {
	/* An outage has begun, with its cause, or has ended, with NULL. */
	void (*outage)(void *context, const char *cause);
	/* An attempt is over. The line holds no secret. */
	void (*trace)(void *context, const char *line);
	void *context;
};

struct client {
	struct kube_config config;
	struct credentials credentials;
	struct endpoint endpoint;
	struct http_pool pool;
	struct client_observer observer;

	/* The last attempt failed in a way that is worth another. */
	bool in_outage;
	/* The server has granted a request, or was asked whether it is ready, since it last failed. */
	bool startup_checked;
	/* When it last failed, and last showed a sign of starting. Both are monotonic times, or 0. */
	msec_t last_failure;
	msec_t last_sign_of_start;
};

/* Reads the credentials, and sends nothing yet. */
int client_open(const char *kubeconfig, const char *context, const struct client_observer *observer,
                struct client **opened, struct error *err);
/* Accepts NULL. */
void client_close(struct client **client);

/*
 * Makes the calls in parallel, and retries until each has an answer that is OK or tolerated. It runs the
 * event loop meanwhile. A deadline of no length counts as deadline_for_requests() says, here and in all of
 * kube/.
 */
int client_call(struct client *client, struct call *calls, size_t count, struct deadline deadline,
                struct error *err);

/* Also succeeds with ANSWER_FORBIDDEN, but only once that is not just a server starting up. */
int client_call_if_permitted(struct client *client, struct call *call, struct deadline deadline,
                             struct error *err);

/* Fails with the call's own error, and says what was asked of which server. */
int client_fail(const struct client *client, const struct call *call, struct error *err);

/* The rest are the steps of client_call(), for lists and watches, which must not block. */

/* Renews the credentials if they are due. It may run a plugin, until the monotonic time. */
int client_renew_credentials(struct client *client, bool rejected, msec_t until, struct error *err);
/* Starts one attempt, which times out at the monotonic time. With `wakes`, its end calls loop_wake(). */
int client_start(struct client *client, struct call *call, msec_t until, bool wakes, struct error *err);
/* Reads the answer of an attempt that is over. */
void client_conclude(struct client *client, struct call *call);
/* Gives the HTTP status of /readyz, or 0 if there is none by the monotonic time. It runs the event loop. */
int client_ask_readiness(struct client *client, msec_t until, long *status, struct error *err);
/* Notes that the server has given a good answer. */
void client_end_outage(struct client *client);
