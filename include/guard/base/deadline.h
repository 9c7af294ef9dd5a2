/* The time that a piece of work may take. It is passed by value, so no callee can change its caller's. */
#pragma once

#include "guard/base/clock.h"

/* Both clocks at one moment. Waits are timed by the first, and what others have stamped is on the second. */
struct instant {
	msec_t monotonic;
	msec_t wall;
};

static inline struct instant instant_now(void)
{
	return (struct instant){.monotonic = monotonic_now(), .wall = wall_now()};
}

/* Both times are on the monotonic clock. */
struct deadline {
	msec_t started;
	msec_t at;
};

static inline struct deadline deadline_in(msec_t length)
{
	msec_t now = monotonic_now();

	return (struct deadline){.started = now, .at = now + length};
}

/* Timeouts and pauses scale with this, so that even a short deadline leaves room for a retry. */
static inline msec_t deadline_length(struct deadline deadline)
{
	return deadline.at - deadline.started;
}

static inline bool deadline_passed(struct deadline deadline)
{
	return monotonic_now() >= deadline.at;
}

/* A deadline of no length means "look once and wait for nothing". That one look still needs time. */
static inline struct deadline deadline_for_requests(struct deadline deadline)
{
	if (deadline_length(deadline) == 0)
		deadline.at += SECONDS(10);
	return deadline;
}
