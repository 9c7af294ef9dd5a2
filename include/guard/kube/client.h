/* Calls to the API server, retried until a deadline. */
#pragma once

#include "guard/kube/call.h"

struct client_observer {
	/* Called whenever the client is about to sleep. Returns the time by which to call it again. */
	msec_t (*tick)(void *context);
	/* An outage has begun (with its cause) or has ended (NULL). */
	void (*outage)(void *context, const char *cause);
	/* An attempt is over. The line holds no secret. */
	void (*trace)(void *context, const char *line);
	void *context;
};

struct client {
	struct kube_config config;
	struct credentials credentials;
	struct transport *transport;
	struct client_observer observer;
	msec_t budget;
	msec_t deadline; /* for requests */
	/* Retry refusals too. A server that a new revision has broken may refuse in any way. */
	bool patient;
	bool in_outage;
	msec_t last_failure, last_disconnection;
};

int client_open(const char *kubeconfig, const char *context, const struct client_observer *observer,
                struct client **opened, struct error *err);
void client_close(struct client **client);
/* Sets the deadline from now. Timeouts and pauses scale with the budget, so that a short one still retries.
 */
void client_set_budget(struct client *client, msec_t budget);

/* Makes the calls in parallel, until each has an answer that is OK or tolerated. */
int client_call(struct client *client, struct call *calls, size_t count, struct error *err);

/* Also succeeds with ANSWER_FORBIDDEN, but only once that is not just a server starting up. */
int client_call_if_permitted(struct client *client, struct call *call, struct error *err);

/* The parts of client_call(), for callers with a loop of their own. Zero is a first attempt. */
struct retry {
	msec_t pause;
	unsigned timeouts;
	bool reauthenticated;
	struct error cause;
};

int client_attempt(struct client *client, struct call *calls, size_t count, const struct retry *retry,
                   struct error *err);
/* Fails unless the failed call is worth another attempt; if it is, sleeps until that is due. */
int client_recover(struct client *client, const struct call *call, struct retry *retry, struct error *err);
/* The next jittered pause, which grows each time. */
msec_t client_backoff(const struct client *client, msec_t *pause);

/* Starts a call and returns. It advances during any other call, and during client_poll(). */
int client_start(struct client *client, struct call *call, msec_t deadline, struct error *err);
void client_conclude(struct client *client, struct call *call);
/* Sleeps until something happens, or the time. Returns 1 if `fd` (or -1) is readable. */
int client_poll(struct client *client, msec_t until, int fd, struct error *err);
int client_sleep(struct client *client, msec_t until, struct error *err);
