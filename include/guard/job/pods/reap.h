/* Evicts the pods that match a set of filters. policy/pods/reap.h says which those are. */
#pragma once

#include "guard/job/pods/outcome.h"
#include "guard/job/session.h"
#include "guard/policy/pods/reap.h"

struct reap_request {
	struct reap_rules rules;
	/* A label selector, or NULL. */
	const char *labels;
	int64_t max_evictions;
};

/* Goes from the oldest pod on, and gives an outcome for each. After a failure, those so far are still true.
 */
int reap(struct session *session, const struct reap_request *request, struct deadline deadline,
         struct outcomes *outcomes, struct error *err);
