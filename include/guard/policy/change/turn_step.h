/*
 * When a turn is over, and what a node that wants one does next. docs/maintainers/turn-protocol.md has the
 * reasons, and tests/spin/turn.pml is a model of these rules.
 */
#pragma once

#include "guard/model/pod.h"
#include "guard/model/turn_lease.h"

/* What the looks at one version of the Lease add up to. Times are monotonic. Zero is before the first. */
struct turn_progress {
	char version[64];
	msec_t first_seen;

	/* The present stretch for which the holder's mirror pod has been Healthy. `run` is empty if it is
	 * not. */
	char run[128];
	msec_t well_since;
	/* How often its kubelet has been heard from, since that stretch became too long for a replaced pod.
	 */
	char last_heartbeat[64];
	unsigned heartbeats;
};

/* The pointers are borrowed. */
struct turn_evidence {
	const struct turn_lease *lease;
	/* The holder's mirror pod, or NULL. It must have been read after this version of the Lease. */
	const struct pod *mirror;
	/* The version of the Lease that the holder's kubelet renews, or NULL if it was not seen. */
	const char *heartbeat;
	/* The present boot of the holder's node. It is NULL or empty if that was not seen. */
	const char *boot_id;
	/* Ours. It can only cut a wait short. */
	msec_t wall_clock;
};

enum turn_state {
	TURN_FREE,
	/* The holder may be about to commit, or its pod may be down. */
	TURN_RUNNING,
	/* In the rest the turn is over, although the Lease does not say so yet. It was never marked, or only
	 * reserved. */
	TURN_LAPSED,
	/* The holder's new pod is well. */
	TURN_POD_WELL,
	/* The pod that it replaced has come back, and is well. */
	TURN_ROLLED_BACK,
	/* The same after a restart of its node, which is no fault of the change. */
	TURN_INTERRUPTED,
	/* Its kubelet is alive, and has kept the pod running: nothing was committed, or nothing that it
	 * minds. */
	TURN_POD_KEPT,
};

struct turn_judgement {
	enum turn_state state;
	/* What a running turn waits for, in words that stay the same while that does. */
	char reason[512];
	/* It waits for the holder's pod, which may never come without an admin's help. */
	bool may_be_stuck;
	/* Only heartbeats can now end it. */
	bool needs_heartbeats;
	/* When time alone may change the state, or NEVER. */
	msec_t look_again_at;
};

/* Takes one look into `progress`, and judges the turn. `now` is monotonic. */
struct turn_judgement turn_judge(struct turn_progress *progress, const struct turn_evidence *evidence,
                                 msec_t now);

/* Notes in a mark what tells this mirror pod, which may be NULL, from those that follow it. */
void turn_note_replaced(struct turn_mark *mark, const struct pod *mirror);
/* Notes that the change which the Lease is marked with has failed. The reason must be in our own words. */
void turn_note_failure(struct turn_lease *lease, const char *reason);
/* Puts a failure first in the list, in place of an earlier one of the same change. */
void turn_add_failure(struct turn_lease *lease, const struct failed_change *failure);
/* The marked change has worked. Forgets what failed on its node, or touched the same fields and flags. */
void turn_note_success(struct turn_lease *lease);
/* Frees the Lease, and keeps what the way in which the turn ended says about its change. */
void turn_end(struct turn_lease *lease, enum turn_state how);

/* Where the other Lease of a turn that etcd and kube-apiserver share leaves us. */
enum sibling_turn {
	/* There is none, or it is ours, or an earlier run on our node keeps the others out with it. */
	SIBLING_CLEAR,
	SIBLING_TO_TAKE,
	SIBLING_BUSY,
};

/* A Lease as a node that wants a turn sees it. */
struct turn_view {
	/* As the server has it, and as it stands once a turn that is over has been ended. */
	struct turn_lease written, ended;
	/* How long we have known this version. */
	msec_t age;
};

/* `now` is the wall clock, here and below. */
enum sibling_turn turn_judge_sibling(const struct turn_view *sibling, const struct turn_holder *self,
                                     msec_t now);

/* Whether this etcd turn has just restarted the member on our node, and so stalled our API server. */
bool turn_has_stalled_our_api_server(const struct turn_view *etcd, const struct turn_holder *self,
                                     msec_t now);
/* Whether another node has just begun this turn. An election may then make our pod unready for a moment. */
bool turn_may_have_upset_us(const struct turn_view *turn, const struct turn_holder *self, msec_t now);

/* Whether another node's change is so recent that its trial may still undo what it has done to etcd. */
bool turn_may_be_undone(const struct turn_view *turn, const struct turn_holder *self, msec_t now);

/* A node that is about to restart its pod. */
struct turn_candidate {
	struct turn_holder self;
	struct change_id change;
	/* The manifest that is live on its node. */
	struct digest live;
	bool pod_is_down;
	bool peers_are_well;
	enum sibling_turn sibling;
	/* Who had last failed when it first saw the Lease. */
	struct turn_holder earlier_failure;
};

enum turn_step {
	/* The change has failed on another node. */
	STEP_STOP,
	STEP_WAIT_FOR_HOLDER,
	STEP_WAIT_FOR_PEERS,
	/* Take the turn, and look at the peers again. */
	STEP_TAKE,
	/* Mark the turn, which is ours or an earlier run's on our node, and commit. */
	STEP_MARK,
	/* Commit without the turn. */
	STEP_REPAIR,
};

/* The failure in the Lease that tells the candidate not to make its change, or NULL. */
const struct failed_change *turn_forbids(const struct turn_lease *lease,
                                         const struct turn_candidate *candidate);
/* A turn that is over must have been ended in `lease`. `age` is how long we have known its version. */
enum turn_step turn_next_step(const struct turn_lease *lease, msec_t age,
                              const struct turn_candidate *candidate);
