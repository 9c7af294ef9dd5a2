/* Waits until no other installer on this node can still write. */
#pragma once

#include "guard/job/guard/check.h"
#include "guard/job/guard/own_pod.h"
#include "guard/job/guard/supersede.h"
#include "guard/policy/guard/settle.h"
#include "guard/store/last_write.h"

struct guard_rules {
	struct claim claim;
	struct settle_rules timing;
	/* The static pod that we are about to install, or NULL. Its files, its hold and the commit's locks
	 * count. */
	const char *static_pod;
	/* A namespace whose installers count as well as the session's, if we may list them; or NULL. */
	const char *second_namespace;
	/* One more lock that must be free, or NULL. */
	const char *lock_file;
};

/* Zero is closed. It must stay in place. */
struct guard {
	struct session *session;
	struct guard_rules rules;
	/* As of the last look. */
	struct installer_list installers;
	struct supersession supersession;

	/* The rest is private. */
	struct pod_watch pods;
	struct pod_watch second_pods;
	struct sandboxes sandboxes;
	struct own_pod own_pod;
	struct quiet quiet;
	struct last_writes last_writes;
	bool has_looked;
	bool clear_reported;
};

/* Sends nothing yet. The evidence is whatever the session has: the API server, the runtime, and the disk. */
void guard_open(struct guard *guard, struct session *session, const struct guard_rules *rules);
void guard_clear(struct guard *guard);

/* One fresh look. The verdict is OK, blocked or superseded. */
int guard_look(struct guard *guard, struct deadline deadline, struct verdict *verdict, struct error *err);
/* Waits until a fresh look is clear. The verdict is blocked only at the deadline. */
int guard_wait(struct guard *guard, struct deadline deadline, struct verdict *verdict, struct error *err);

/* Ends the watches until the next look. */
void guard_suspend(struct guard *guard);

/* Under the commit's lock: blocks if the static pod's files have changed lately, and so the node is not
 * quiet. */
int guard_judge_disk(struct guard *guard, const struct store *store, const struct snapshot *snapshot,
                     struct verdict *verdict, struct error *err);

/* Reports the state "clear", unless that is no news. */
void guard_report_clear(struct guard *guard);
/* The pod that we run in, as of the last look, or NULL. */
const struct pod *guard_own_pod(const struct guard *guard);
