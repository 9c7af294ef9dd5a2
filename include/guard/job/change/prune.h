/* Removes a static pod's old revisions, unless it is on hold. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/verdict.h"
#include "guard/policy/change/plan.h"

struct prune_request {
	const char *pod;
	struct retention retention;
	struct deadline deadline;
};

/* Fills `pruning`, unless a lock or a hold makes `verdict` VERDICT_BLOCKED. Reports what it could not remove.
 */
int prune_run(struct session *session, const struct prune_request *request, struct pruning *pruning,
              struct verdict *verdict, struct error *err);
