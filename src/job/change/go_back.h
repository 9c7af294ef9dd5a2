/* Makes an earlier revision live. It uses neither the API server nor the runtime, so nothing can stand in its
 * way. */
#pragma once

#include "guard/job/disk.h"

struct go_back_request {
	const char *pod;
	/* NO_REVISION is the usual target. */
	int64_t to_revision;
	/* Unless it is NULL, nothing happens if anything else is live, and the verdict is superseded. */
	const struct version *if_live;
	/* The pod was new, so to go back is to take its manifest out. */
	bool removes;
};

/* Sets `from` to the revision that was live, or NO_REVISION. Ends the pod's trials. A busy lock is a verdict.
 */
int go_back(struct session *session, const struct go_back_request *request, struct deadline deadline,
            struct commit *commit, int64_t *from, struct verdict *verdict, struct error *err);
