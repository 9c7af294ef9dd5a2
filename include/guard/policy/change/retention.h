/* Which revisions the flags of `prune` let go. */
#pragma once

#include "guard/model/snapshot.h"

struct retention {
	int64_t max_eligible;       /* INT64_MAX for no limit */
	int64_t keep_newest;        /* 0 for none */
	struct revisions protected; /* borrowed */
};

/* Why the flags keep one of the revisions on disk, or NULL if they do not. */
const char *retention_reason(const struct retention *retention, const struct revisions *on_disk,
                             int64_t revision);
