/*
 * One run's hold on the turn to restart a static pod. turn_wait.h gets it; this marks it, fences the commit,
 * and ends it. docs/turns.md has the protocol. Each function does nothing to a turn that was never opened.
 */
#pragma once

#include "guard/job/change/disruption.h"
#include "guard/job/change/trial.h"
#include "guard/kube/lease.h"
#include "guard/policy/change/turn_step.h"

/* Zero is closed. It owns no memory. */
struct turn {
	struct session *session;
	const char *pod;
	struct lease_address address;
	struct turn_candidate candidate;
	/* These credentials may not use the Lease. */
	bool is_refused;

	/* The last version that we have seen, and what the looks at it add up to. */
	struct turn_lease lease;
	struct turn_progress progress;
	bool has_seen_lease;
	/* The Lease as it was before our mark, if we took it over from an earlier run on this node. */
	struct turn_lease inherited;

	/* The rest is what the last wait has granted. It holds only while the candidate's manifest is live.
	 */
	enum pod_service service;
	/* Whether we saw our mirror pod, or that there is none. Its hash is in the mark. */
	bool mirror_known;
	/* It is set if the commit needs the turn. */
	struct turn_mark mark;
	/* The time by which the commit must be made, on the boot clock, or NEVER. */
	msec_t fence;
};

/* Sends nothing yet. `pod` and the manifest's namespace must outlive the turn. */
int turn_open(struct turn *turn, struct session *session, const char *pod, const struct manifest *manifest,
              struct error *err);
/* Whether the Lease was ours when we last saw it. */
bool turn_is_ours(const struct turn *turn);
/* Starts the time in which the commit must be made. Call it before the look that the commit will rely on. */
void turn_start_fence(struct turn *turn);

/* Becomes the holder of a Lease whose turn is over, as `ended` has it, unless it has changed since. */
int turn_take_over(struct turn *turn, const struct turn_lease *ended, struct deadline deadline,
                   struct error *err);
/* Tells the others that we are about to commit, if the commit needs the turn. Blocked if we have lost it. */
int turn_mark(struct turn *turn, struct deadline deadline, struct verdict *verdict, struct error *err);
/* Under the commit's locks: blocks if what was granted no longer holds. It makes no request. */
void turn_judge_commit(const struct turn *turn, const struct snapshot *snapshot, struct verdict *verdict);
/* The verdict on a commit that has missed the fence. */
void turn_word_too_late(struct verdict *verdict);

/* The rest only warn if they fail, as the nodes that wait can end a turn too. */

/* Gives up the turn, unless the manifest that it is marked with has gone live. */
void turn_give_back(struct turn *turn);
/* Tells the others how the trial ended. The turn stays held unless the pod was seen to be well. */
void turn_conclude(struct turn *turn, const struct trial_outcome *outcome);
/* The same for a trial that another process began, if this node's turn was marked with that manifest. */
void turn_conclude_adopted(struct session *session, const char *pod, const struct digest *manifest,
                           const struct trial_outcome *outcome);
