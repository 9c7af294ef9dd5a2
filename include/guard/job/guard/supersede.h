/* Whether a newer revision on the disk supersedes the one that we are about to install. */
#pragma once

#include "guard/job/disk.h"

struct supersession {
	const char *pod;
	/* Ours, or NO_REVISION if nothing can supersede us. */
	int64_t revision;
	/* A newer live manifest that the cluster no longer knows, and that we may therefore replace. */
	struct digest excused;
};

/* By the disk alone, so it may be called under the lock. */
bool supersession_applies(const struct supersession *supersession, const struct snapshot *snapshot);

/* Reads the disk and, if need be, asks the API server. The verdict is superseded or OK. Hold no lock. */
int supersession_judge(struct supersession *supersession, struct session *session, struct deadline deadline,
                       struct verdict *verdict, struct error *err);
