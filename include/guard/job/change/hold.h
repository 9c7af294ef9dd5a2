/* Puts a static pod on hold, or lifts the hold. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/verdict.h"

struct hold_request {
	const char *pod;
	bool release;
	/* With NULL, a hold that exists keeps its reason. */
	const char *reason;
	struct deadline deadline;
};

#define HOLD_NO_REASON "no reason was given"

/* `changed` says whether the hold changed, or in a dry run would. A busy lock makes `verdict`
 * VERDICT_BLOCKED. */
int hold_run(struct session *session, const struct hold_request *request, bool *changed,
             struct verdict *verdict, struct error *err);
