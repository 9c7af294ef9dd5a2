/* The checks that gated pods wait for. Evidence is gathered only while some pod asks about it. */
#pragma once

#include "guard/job/pods/awaited_pod.h"
#include "guard/observe/disk_watch.h"
#include "guard/observe/pod_watch.h"

struct awaited_entry {
	struct awaited_pod *pod;
	/* A pod has asked about it since the last prechecks_drop_unused(). */
	bool used;
};

/* Zero is closed. It must stay in place. */
struct prechecks {
	/* The evidence has changed, so any earlier verdict may be out of date. The caller resets it. */
	bool news;

	/* The rest is private. */
	struct awaiting awaiting;
	struct pod_watch installers;
	bool installers_used;
	ARRAY(struct awaited_entry) awaited;
	struct disk_watch disk;
	/* Where the disk cannot be watched, when to read it again; else NEVER. */
	msec_t disk_due;
};

/* Sends and reads nothing yet. */
void prechecks_open(struct prechecks *checks, const struct awaiting *awaiting);
/* Ends the watches, and frees the evidence. */
void prechecks_clear(struct prechecks *checks);

/* Brings the evidence up to date, which may set `news`. */
int prechecks_observe(struct prechecks *checks, struct deadline deadline, struct error *err);
/*
 * Judges a pod in `namespace` whose annotation installer-guard/after is `after`, or NULL. The verdict is OK
 * or blocked, with a reason either way. An OK rests on evidence that this very call has gathered.
 */
int prechecks_judge(struct prechecks *checks, const char *namespace, const char *after,
                    struct deadline deadline, struct verdict *verdict, struct error *err);
/* Call it when every pod has been judged. It stops gathering what none has asked about since the last call.
 */
void prechecks_drop_unused(struct prechecks *checks);

/* The monotonic time at which time alone may change a verdict, or NEVER. */
msec_t prechecks_due(const struct prechecks *checks);
/* Makes sure that new evidence will end the next loop_wait(), and brings `*wake` forward. */
int prechecks_arm(struct prechecks *checks, struct deadline deadline, msec_t *wake, struct error *err);
