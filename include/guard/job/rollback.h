/* Makes an earlier revision live. Uses no API server. */
#pragma once

#include "guard/job/disk.h"

struct rollback_request {
	const struct layout *layout;
	const char *pod;
	int64_t to_revision;           /* or NO_REVISION */
	const struct version *if_live; /* unless NULL, anything else that is live stays */
};

/* Sets `from` to the revision that was live, or NO_REVISION. */
int roll_back(struct session *session, const struct rollback_request *request, struct commit *commit,
              int64_t *from, struct error *err);
