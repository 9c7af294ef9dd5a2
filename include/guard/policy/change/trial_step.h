/* When a revision on trial is confirmed, given up on, or undone. docs/trial.md has the reasons. */
#pragma once

#include "guard/base/deadline.h"
#include "guard/model/stored_trial.h"
#include "guard/policy/readiness.h"

/* A program that runs, but is refused or cannot be reached, is undone within a minute. */
#define PATIENCE_WITH_REFUSAL SECONDS(55)
/* A member of etcd that has just started needs a moment to open its ports and to hold an election. */
#define PATIENCE_WITH_QUORUM SECONDS(10)
/* A certain failure only has to be seen twice. */
#define PATIENCE_WITH_CERTAINTY SECONDS(1)

/* What one round of the checks has found. */
struct check_round {
	/* A check that passed before the commit has failed, and may go on failing for this long, or NEVER. */
	bool has_failure;
	msec_t patience;
	/* The pod is the leader of its kind. */
	bool leads;
	/* This node's API server has answered a client. */
	bool has_served;
	/* No check was put off until the pod is well. */
	bool is_complete;
};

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

	/* Since when its probe has been refused, or unreachable with no sign of work; and its work by then.
	 */
	msec_t stuck_since;
	msec_t work_when_stuck;
	/* Since when it has run with a probe that only the kubelet can judge. */
	msec_t unprobed_since;

	/* The latest round of checks, and when it began. */
	struct check_round round;
	msec_t checked_at;
	msec_t failing_since;
	msec_t leading_since;
	/* At some time it has been well, or has answered a client. */
	bool has_served;
};

struct trial_progress trial_progress_new(struct instant now);
/* Takes in one look at the pod. */
void trial_progress_note(struct trial_progress *progress, const struct readiness *readiness, msec_t now);

/* Takes in a round of checks that began at that time. */
void trial_progress_note_checks(struct trial_progress *progress, const struct check_round *round,
                                msec_t began);

enum trial_action {
	TRIAL_WAIT,
	/* Put the checks to the cluster, and decide again. */
	TRIAL_CHECK,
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

/*
 * Whether the kubelet should have stopped the old pod by now. One that has reached no API server since it
 * started removes no pod, and no longer restarts the old one's containers. Only its own restart ends that.
 */
bool trial_kubelet_is_stuck(const struct trial_rules *rules, const struct trial_progress *progress,
                            const struct readiness *readiness, msec_t now);
