/* The look at a static pod's peers on other nodes, which is the last check before a commit. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/manifest.h"
#include "guard/model/verdict.h"
#include "guard/observe/node_watch.h"
#include "guard/observe/pod_watch.h"

struct peer_rules {
	/* NULL if peers do not matter, and no turn is taken. */
	const char *selector;
	/* NULL is the manifest's. */
	const char *namespace;
	/* How many must be Healthy, or EVERY_POD. */
	int64_t min_healthy;
	/* Peers do not matter to a run that restarts nothing, or that mends a pod which is down. */
	bool only_for_restart;
};

/* Zero follows nothing. It must stay in place. */
struct peers {
	struct pod_watch pods;
	/* As of the last look. */
	bool are_an_etcd_pair;
	bool are_none;

	/* The rest is private. */
	struct session *session;
	struct peer_rules rules;
	const struct manifest *manifest;
	struct node_watch nodes;
	bool names_checked;
};

/* Sends nothing yet. The manifest is the one to be installed, and must outlive the look. */
void peers_open(struct peers *peers, struct session *session, const struct peer_rules *rules,
                const struct manifest *manifest);
void peers_clear(struct peers *peers);

/*
 * The verdict is OK or unhealthy. The first look is made from fresh lists, and so is the one after
 * peers_ask_again(). It fails if the selector matches neither a pod, nor the new manifest, nor `live`.
 */
int peers_look(struct peers *peers, const struct manifest *live, struct deadline deadline,
               struct verdict *verdict, struct error *err);
void peers_ask_again(struct peers *peers);
/* Call it before loop_wait(), so that a change to a peer or its node ends the wait. */
int peers_arm(struct peers *peers, struct deadline deadline, msec_t *wake, struct error *err);
