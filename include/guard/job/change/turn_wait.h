/* Waits until this node may restart its static pod: it has the turn, or needs none, and its peers are well.
 */
#pragma once

#include "guard/job/change/peers.h"
#include "guard/job/change/turn.h"

enum turn_purpose {
	TURN_TO_CHANGE,
	/* The pod is stopped, or restarted in place. The bundle has the manifest that is live. */
	TURN_TO_INTERRUPT,
};

/* The pointers are borrowed. */
struct turn_request {
	enum turn_purpose purpose;
	struct peer_rules peers;
	/* The static pod, and what is to go live. */
	const char *pod;
	const struct bundle *bundle;
	const struct bundle_files *side_files; /* or NULL */
	/* An operator's revision, or NO_REVISION. */
	int64_t revision;
	/* NULL unless a trial will follow the commit. */
	const struct trial_rules *trial;
};

/*
 * Opens the turn if need be. With an OK verdict and no wait, call turn_mark() and commit. After a wait
 * nothing that was seen is fresh: call it again, and the turn stays ours meanwhile. The verdict is blocked or
 * unhealthy at the deadline, and unhealthy at once for a change that has failed elsewhere. A dry run writes
 * nothing. With no client there is no turn, and only etcd is asked.
 */
int turn_wait(struct turn *turn, struct session *session, const struct turn_request *request,
              struct deadline deadline, bool *waited, struct verdict *verdict, struct error *err);
