/* Records a live manifest as a revision, and restarts nothing. */
#pragma once

#include "guard/job/disk.h"

struct adopt_request {
	/* None stands for every plain manifest. */
	struct strings pods;
	/* Take only the pods that have no history, and look at none. A later edit is then no drift. */
	bool is_baseline;
	struct deadline deadline;
};

/* What became of one pod. */
struct adoption {
	const char *pod;
	/* NO_REVISION if it was passed over. */
	int64_t revision;
	bool changed;
	bool is_last_good;
	/* Why it was passed over, or is not the last good; or NULL. */
	const char *reason;
};

/* Zero is empty. */
struct adoptions {
	struct arena arena;
	ARRAY(struct adoption) list;
};

void adoptions_clear(struct adoptions *adoptions);

/* It goes on after a pod that is blocked, which the verdict then names. It uses what the session has open. */
int adopt_run(struct session *session, const struct adopt_request *request, struct adoptions *adoptions,
              struct verdict *verdict, struct error *err);

/* The two steps of an adoption, which `stop` takes too. */

/*
 * Makes `works` OK if the live manifest's pod has been confirmed, or is now seen to work. It takes up to ten
 * seconds for a pod that has only just started, and fails only on a signal. `skipped_checks` may be NULL.
 */
int adopt_look(struct session *session, const struct disk *disk, const struct strings *skipped_checks,
               struct verdict *works, struct error *err);
/* Under the locks: makes the live manifest a revision and, if it works, the last good. It reads the pod
 * again. */
int adopt_commit(struct disk *disk, bool works, struct commit *commit, struct error *err);
