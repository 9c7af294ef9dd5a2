/* Whether a static pod's peers are well enough for it to be restarted. docs/turns.md has the rules. */
#pragma once

#include "guard/model/cluster_node.h"
#include "guard/model/component.h"
#include "guard/model/etcd_cluster.h"
#include "guard/model/pod_set.h"
#include "guard/model/verdict.h"
#include "guard/policy/pods/health_report.h"

/* What we know against a node by asking it, whatever its mirror pods say. */
struct node_fault {
	const char *node;
	const char *reason;
};

/* Zero is empty. */
struct node_faults {
	struct arena arena;
	ARRAY(struct node_fault) list;
};

/* Takes the reason, which has been allocated in the list's arena. */
void node_faults_add(struct node_faults *faults, const char *node, const char *reason);
/* The first reason against the node, or NULL. */
const char *node_faults_find(const struct node_faults *faults, const char *node);
void node_faults_clear(struct node_faults *faults);

/* The pointers are borrowed. */
struct peer_evidence {
	/* What the selector matches, perhaps with our own mirror pod. */
	const struct pod_set *pods;
	const struct cluster_nodes *nodes;
	/* It may be NULL. */
	const struct node_faults *faults;
	/* Ours. */
	const struct manifest *manifest;
	const char *node;
};

/*
 * A sorted report on every peer, and on each that a control-plane node lacks. `min_healthy` may be EVERY_POD.
 * The caller clears the report.
 */
struct health_report peers_judge(const struct peer_evidence *evidence, int64_t min_healthy);

/*
 * The selector of the pod's peers on other nodes, or NULL if it is not known to have any. It is "" if they
 * have no label to go by, and must be found by the names of their mirror pods. The caller frees it.
 */
char *peers_selector(const struct manifest *live, const struct manifest *next);

/* Whether the pod is the mirror of a static pod that has this metadata.name, on any node. */
bool peers_is_mirror_of(const struct pod *pod, const char *name);

/* Whether the selector matches the labels of a manifest, which may be unparsed. */
bool peers_select_manifest(const char *selector, const struct manifest *manifest);
/* Whether the manifest is that of an etcd member, and the report has exactly one other. */
bool peers_are_an_etcd_pair(const struct manifest *manifest, const struct health_report *peers);

/* Whether etcd keeps its quorum if this node's member is restarted now. Appends a clause that says why. */
bool etcd_member_can_restart(const struct etcd_cluster *cluster, struct buffer *reason);
/*
 * Whether a restart of this node's member has to wait: the verdict is OK or unhealthy. With one voter or two,
 * no wait would save the quorum, unless more nodes than that are meant to have a member.
 */
void peers_judge_etcd(const struct etcd_cluster *cluster, size_t expected_members, struct verdict *verdict);
/* The same for a repair, which waits only if the member still serves, and the quorum depends on that. */
void peers_judge_etcd_repair(const struct etcd_cluster *cluster, struct verdict *verdict);

/* A kubelet renews its Lease every 10 s. */
#define HEARTBEAT_LIFETIME SECONDS(20)

/* What our looks at one kubelet's Lease add up to. Times are monotonic. Zero is before the first. */
struct heartbeat {
	char node[254];
	char version[64];
	msec_t looked_at;
	/* It was renewed after this time, or we have seen no renewal, and this is 0. */
	msec_t renewed_after;
};

/* Zero is before the first look. It owns no memory, and has room for any control plane. */
struct heartbeats {
	struct heartbeat nodes[32];
};

/* Takes in a look at a node's Lease, and says whether that has just been renewed. */
bool heartbeats_note(struct heartbeats *heartbeats, const char *node, const char *version, msec_t now);
