/* The look at a static pod's peers on other nodes, which is the last check before a commit. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/manifest.h"
#include "guard/model/verdict.h"

struct peer_rules {
	/* NULL if peers do not matter. */
	const char *selector;
	/* NULL is the manifest's. */
	const char *namespace;
	/* How many must be Healthy, or EVERY_POD. */
	int64_t min_healthy;
};

/* Waits until the peers are well. The verdict is unhealthy at the deadline. `waited` says if they were not at
 * first. */
int peers_wait(struct session *session, const struct peer_rules *rules, const struct manifest *manifest,
               struct deadline deadline, bool *waited, struct verdict *verdict, struct error *err);
