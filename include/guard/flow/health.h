#pragma once

#include "guard/flow/session.h"
#include "guard/policy/health.h"

/* Judges the session's pods once, from `file` unless it is NULL. Sorts the checkup, and draws no conclusion.
 */
int health_look(struct session *session, const char *file, const char *labels, struct checkup *checkup,
                struct error *err);

struct health_wait {
	struct pod_query query;
	const char *except_namespace, *except_name; /* a pod to leave out, if any */
	bool waited;                                /* set if the first look did not pass */
};

/* Waits until a fresh list passes. At the deadline it fails as health_conclude() does. */
int health_wait(struct session *session, struct health_wait *wait, struct checkup *checkup,
                struct error *err);
/* Fails with FAILURE_UNHEALTHY unless the checkup passes. */
int health_conclude(const struct checkup *checkup, struct report *report, struct error *err);
