#pragma once

#include "guard/job/session.h"
#include "guard/policy/health.h"

/* Judges the session's pods once, from `file` unless it is NULL. Sorts the verdicts, and draws no conclusion.
 */
int health_look(struct session *session, const char *file, const char *labels, struct health_report *verdicts,
                struct error *err);

struct health_wait {
	struct pod_query query;
	const char *except_namespace, *except_name; /* a pod to leave out, if any */
	bool waited;                                /* set if the first look did not pass */
};

/* Waits until a fresh list passes. At the deadline it fails as health_conclude() does. */
int health_wait(struct session *session, struct health_wait *wait, struct health_report *verdicts,
                struct error *err);
/* Fails with FAILURE_UNHEALTHY unless the verdicts passes. */
int health_conclude(const struct health_report *verdicts, struct report *report, struct error *err);
