/* Takes a static pod's manifest out, for a while or for good, and sees its pod exit. */
#pragma once

#include "guard/job/change/peers.h"
#include "guard/job/disk.h"
#include "guard/job/guard/guard.h"

/* The pointers are borrowed. */
struct stop_request {
	const char *pod;
	/* `remove`: `status` no longer shows the pod. */
	bool for_good;
	bool offline;
	struct guard_rules guard;
	/* A flag has set the time to settle. Otherwise only an operator's pod waits for a quiet node. */
	bool always_settles;
	struct peer_rules peers;
	const struct strings *skipped_checks;
	/* It bounds the wait for the node and the turn, and then the wait for the pod to exit. */
	msec_t timeout;
};

/* Zero has done nothing. */
struct stop_result {
	/* The manifest is out or, in a dry run, the changes are known. */
	bool committed;
	bool changed;
	/* It is gone for good, by this run or an earlier one. */
	bool is_removed;
	/* The one that `start` or `rollback` brings back, or NO_REVISION. */
	int64_t revision;
	struct commit commit;
};

void stop_result_clear(struct stop_result *result);

/* The verdict is OK once the pod has exited, and unconfirmed if the manifest is out but that was not seen. */
int stop_run(struct session *session, const struct stop_request *request, struct stop_result *result,
             struct verdict *verdict, struct error *err);
