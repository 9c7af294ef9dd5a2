/* Finishes the trials whose process is gone, each on the terms that it was started with. */
#pragma once

#include "guard/job/change/handover.h"
#include "guard/job/change/trial.h"

enum resume_mode {
	/* Finish the trials that are abandoned now. */
	RESUME_ONCE,
	/* Stay while any trial is open, and take over each as it is abandoned. Outcomes are only reported. */
	RESUME_WATCH,
	/* Go back from those that asked for a rollback, without looking at a pod. Leave the others open. */
	RESUME_BOOT,
};

/* A trial that we took over. It stays in place, as its parts point at each other. */
struct resumed_trial {
	struct stored_trial stored;
	struct layout layout;
	struct session session;
	struct trial trial;
	int64_t revision;
	/* If its code is set, this ended our part in the trial, which stays open. */
	struct error error;
};

struct resumed_trials {
	struct resumed_trial **items;
	size_t count;
	/* What became of the node's handover, which ends after its trial. */
	enum handover_outcome handover;
};

void resumed_trials_clear(struct resumed_trials *trials);

/*
 * `session` gives the directories, and any credentials or runtime that should overrule a trial's own. The
 * deadline is for the store's lock. Of several bad outcomes, the gravest becomes the verdict or the error,
 * and the others are reported.
 */
int resume_run(struct session *session, enum resume_mode mode, struct deadline deadline,
               struct resumed_trials *trials, struct verdict *verdict, struct error *err);
