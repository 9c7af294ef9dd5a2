/* The look at a static pod's peers on other nodes, which is the last check before a commit. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/manifest.h"
#include "guard/model/verdict.h"
#include "guard/observe/api_servers.h"
#include "guard/observe/node_watch.h"
#include "guard/observe/pod_watch.h"
#include "guard/policy/change/peers.h"

struct peer_rules {
	/* NULL if peers do not matter, and no turn is taken. With "", they are known by their mirror pods'
	 * names. */
	const char *selector;
	/* NULL is the manifest's. */
	const char *namespace;
	/* How many must be Healthy, or EVERY_POD. */
	int64_t min_healthy;
	/* Peers do not matter to a run that restarts nothing, or that repairs a pod which is down. */
	bool only_for_restart;
};

/* Zero follows nothing. It must stay in place. */
struct peers {
	struct pod_watch pods;
	/* As of the last look. */
	bool are_an_etcd_pair;
	bool are_none;
	/* As of the last peers_ask(), with the server on our own node. */
	struct api_servers api_servers;
	/* As of the last peers_ask_etcd(). */
	struct etcd_cluster etcd;

	/* The rest is private. */
	struct session *session;
	struct peer_rules rules;
	const struct manifest *manifest;
	struct node_watch nodes;
	bool names_checked;
	struct node_faults faults;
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
/* What this node runs. Either manifest may be NULL. */
struct peer_question {
	/* Set if the change restarts etcd. It tells how to reach the members. */
	const struct manifest *etcd;
	/* Set if the change takes the API server down, as a restart of its etcd does too. */
	const struct manifest *api_server;
	/* It lasts from one look to the next. */
	struct heartbeats *heartbeats;
};

/* Sets `peers->etcd`. It fails only for a stop signal. */
int peers_ask_etcd(struct peers *peers, const struct peer_question *question, struct error *err);
/*
 * A mirror pod freezes at Ready when its node is lost. So after a look that found the peers well, this asks
 * etcd and the API servers themselves, or else waits to hear from the kubelets. No watch tells when the
 * answer changes, so ask again after a while.
 */
int peers_ask(struct peers *peers, const struct peer_question *question, struct deadline deadline,
              struct verdict *verdict, struct error *err);
/* Whether the node's API server failed to serve at the last peers_ask(). */
bool peers_api_server_is_down(const struct peers *peers, const char *node);
/* Makes the next look start from fresh lists. */
void peers_ask_again(struct peers *peers);
/* Call it before loop_wait(), so that a change to a peer or its node ends the wait. */
int peers_arm(struct peers *peers, struct deadline deadline, msec_t *wake, struct error *err);

/* Whether the pod is a member of etcd that answers us, on a host that runs no API server. */
bool peers_are_an_external_etcd(struct session *session, const struct manifest *live);
