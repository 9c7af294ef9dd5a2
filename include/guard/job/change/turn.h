/*
 * One run's hold on the turn to restart a static pod. turn_wait.h gets it; this marks it, fences the commit,
 * and ends it. docs/maintainers/turn-protocol.md has the protocol. Each function does nothing to a turn that
 * was never opened.
 */
#pragma once

#include "guard/job/change/disruption.h"
#include "guard/job/change/trial.h"
#include "guard/kube/lease.h"
#include "guard/policy/change/peers.h"
#include "guard/policy/change/turn_step.h"

/* One of a turn's Leases. */
struct turn_seat {
	/* The client is NULL if there is no such Lease, or these credentials may not use it. */
	struct lease_address address;
	/* The last version that we have seen, and what the looks at it add up to. */
	struct turn_lease lease;
	struct turn_progress progress;
};

/* Zero is closed. It owns no memory. */
struct turn {
	struct session *session;
	const char *pod;
	enum program program;
	struct turn_candidate candidate;

	/* The Lease of our pod. If that is etcd or kube-apiserver, and the node runs both, that of the other
	 * too. */
	struct turn_seat own, sibling;
	bool has_seen_lease, has_waited;
	/* etcd takes no writes, so a change to it is a repair. */
	bool etcd_is_full;
	/* It has had its NOSPACE alarm ever since our first look. */
	bool has_seen_alarm;
	struct heartbeats heartbeats;
	/* The Lease as it was before our mark, if we took it over from an earlier run on this node. */
	struct turn_lease inherited;

	/* The rest is what the last wait has granted. It holds only while the candidate's manifest is live.
	 */
	enum pod_state service;
	/* Whether we saw our mirror pod, or that there is none. Its hash is in the mark. */
	bool mirror_known;
	/* We restart etcd, and this node's API server served before, so it is waited for afterwards. */
	bool awaits_api_server;
	/* The manifest stays, so the disk cannot tell whether the pod has been stopped. */
	bool interrupts;
	/* It is set if the commit needs the turn. */
	struct turn_mark mark;
	/* The time by which the commit must be made, on the boot clock, or NEVER. */
	msec_t fence;
};

/* Sends nothing yet. `pod` and the manifest's namespace must outlive the turn. */
int turn_open(struct turn *turn, struct session *session, const char *pod, const struct manifest *manifest,
              struct error *err);
static inline bool turn_is_shared(const struct turn *turn)
{
	return turn->program == PROGRAM_ETCD || turn->program == PROGRAM_API_SERVER;
}

/* Reads the live manifest of the pod that shares the turn. It stays zero if there is none. */
void turn_read_sibling(const struct turn *turn, const char *namespace, struct manifest *sibling);
/* Whether the Lease was ours when we last saw it. */
bool turn_holds(const struct turn *turn, const struct turn_seat *seat);
/* Starts the time in which the commit must be made. Call it before the look that the commit will rely on. */
void turn_start_fence(struct turn *turn);

/* Becomes the holder of a Lease whose turn is over, as `ended` has it, unless it has changed since. */
int turn_take_over(struct turn *turn, struct turn_seat *seat, const struct turn_lease *ended,
                   struct deadline deadline, struct error *err);
/* Writes down the end of another's turn, as `ended` has it, without taking the turn. It only warns. */
void turn_write_end(struct turn *turn, struct turn_seat *seat, const struct turn_lease *ended);
/* Tells the others that we are about to commit, if the commit needs the turn. Blocked if we have lost it. */
int turn_mark(struct turn *turn, struct deadline deadline, struct verdict *verdict, struct error *err);
/* Under the commit's locks: blocks if what was granted no longer holds. It makes no request. */
void turn_judge_commit(const struct turn *turn, const struct snapshot *snapshot, struct verdict *verdict);
/* The verdict on a commit that has missed the fence. */
void turn_word_too_late(struct verdict *verdict);

/* The rest only warn if they fail, as the nodes that wait can end a turn too. */

/* Gives up the turn, unless the manifest that it is marked with has gone live. */
void turn_give_back(struct turn *turn);
/* Ends a turn that was taken to stop the pod. From then on the others see for themselves that it is gone. */
void turn_release(struct turn *turn);
/* Tells the others at once that the trial has gone back, so that those with the same change stop waiting. */
void turn_tell_failure(struct turn *turn, const struct trial_outcome *outcome);
/* Tells the others how the trial ended. The turn stays held unless the pod was seen to be well. After a
 * change to etcd, this first waits until the node's API server serves again. */
void turn_conclude(struct turn *turn, const struct trial_outcome *outcome);
/* The same for a trial that another process began, if this node's turn was marked with that manifest. */
void turn_conclude_adopted(struct session *session, const char *pod, const struct digest *manifest,
                           const struct trial_outcome *outcome);
