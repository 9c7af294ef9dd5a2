/* When a revision on trial is confirmed, given up on, or undone. docs/trial.md has the reasons. */
#pragma once

#include "guard/base/deadline.h"
#include "guard/model/stored_trial.h"
#include "guard/policy/readiness.h"

/* What the looks so far add up to. Times are monotonic, or 0 for "not yet". */
struct trial_progress {
	struct instant began;

	/* The present stretch of being well. */
	char run[256];
	msec_t well_since;

	msec_t old_pod_seen_at;
	msec_t new_pod_started_at;

	/* It has failed under our eyes, although it may look well at this moment. */
	bool has_failed;
	int64_t restarts;
	/* The runs that have crashed since the trial began, and the last of them. */
	int64_t crashes;
	char last_crash[129];
};

struct trial_progress trial_progress_new(struct instant now);
/* Takes in one look at the pod. */
void trial_progress_note(struct trial_progress *progress, const struct readiness *readiness, msec_t now);

enum trial_action {
	TRIAL_WAIT,
	/* It would be confirmed, but only a fresh list of the mirror pod may say so. */
	TRIAL_LOOK_AFRESH,
	TRIAL_CONFIRM,
	/* The revision stays live, unconfirmed. */
	TRIAL_GIVE_UP,
	TRIAL_GO_BACK,
};

struct trial_decision {
	enum trial_action action;
	/* When the trial ends unless something happens, and when time alone will next change the action. */
	msec_t ends_at;
	msec_t look_again_at;
};

/* `progress` must have taken in `readiness`. `now` is monotonic. */
struct trial_decision trial_decide(const struct trial_rules *rules, const struct trial_progress *progress,
                                   const struct readiness *readiness, msec_t now);
