/* Which failures are worth another attempt, and when. docs/environment.md has the table. */
#pragma once

#include "guard/kube/client.h"

#define SERVER_ADVICE "Check that the API server is up, and that the address is right"

/* Zero is before the first attempt. */
struct retry {
	/* Retry refusals too. A server that a new revision has broken may refuse in any way. */
	bool patient;

	/* When the next attempt is due, on the monotonic clock. It is never after the deadline. */
	msec_t due;
	msec_t pause;
	unsigned timeouts;
	bool reauthenticated;
	/* The failure to report if the deadline comes first. */
	struct error cause;
};

/* The monotonic time at which an attempt that starts now should time out. */
msec_t retry_attempt_end(const struct retry *retry, struct deadline deadline);
/* Fails unless the failed call is worth another attempt. If it is, sets `due`. */
int retry_plan(struct retry *retry, struct client *client, const struct call *call, struct deadline deadline,
               struct error *err);
/* Fails with the last cause, because the deadline has come. */
int retry_give_up(const struct retry *retry, const struct client *client, const struct call *call,
                  struct error *err);

/* Grows `*pause`, which starts at 0, and returns a jittered pause of about that length. */
msec_t retry_back_off(msec_t *pause, struct deadline deadline);
