/*
 * Judges what etcd has said of itself: etcd/cluster.h asks, and nothing here does I/O. Its probes use the
 * metrics port, so they pass with a wrong client or peer port, with an alarm, and with empty data.
 */
#pragma once

#include "guard/etcd/access.h"
#include "guard/model/baseline.h"

#define CHECK_ETCD_MEMBERSHIP "etcd-membership"
#define CHECK_ETCD_QUORUM "etcd-quorum"
#define CHECK_ETCD_PEER_ADDRESS "etcd-peer-address"
#define CHECK_ETCD_MEMBER "etcd-member"
#define CHECK_ETCD_CLIENT_ADDRESS "etcd-client-address"
#define CHECK_ETCD_ALARMS "etcd-alarms"
#define CHECK_ETCD_QUOTA "etcd-quota"
#define CHECK_ETCD_PEERS "etcd-peers"
#define CHECK_ETCD_FORCE_NEW_CLUSTER "etcd-force-new-cluster"
/* This is no question, but --skip-check turns it off: the snapshot before a risky change. */
#define CHECK_ETCD_SNAPSHOT "etcd-snapshot"

/* Those that a trial can be held to, in the order of the answers, which puts a cause before its effects. */
#define ETCD_CHECK_NAMES                                                                                     \
	CHECK_ETCD_MEMBERSHIP, CHECK_ETCD_QUORUM, CHECK_ETCD_PEER_ADDRESS, CHECK_ETCD_MEMBER,                \
	        CHECK_ETCD_CLIENT_ADDRESS, CHECK_ETCD_ALARMS, CHECK_ETCD_QUOTA

/*
 * For `status`: appends how etcd is now, and then one answer of CHECK_ETCD_PEERS for each other voter. The
 * checks of this node's member are left out if it runs none. Each failure has advice, and so has a quota
 * that passes but is nearly used up.
 */
void etcd_check_health(const struct etcd_access *access, const struct etcd_cluster *cluster,
                       struct checks *checks);

/* Before a change of this node's member: appends the answers, and notes them and the members in `baseline`.
 */
void etcd_check_before(const struct etcd_access *access, const struct etcd_cluster *cluster,
                       const struct strings *skipped, struct baseline *baseline, struct checks *checks);

/*
 * After it: only what passed before can fail. An older fault is "not seen", and keeps its advice. The member
 * may not answer, so ask at the baseline's `etcd_peers` as well.
 */
void etcd_check_after(const struct etcd_access *access, const struct etcd_cluster *cluster,
                      const struct baseline *baseline, struct checks *checks);

/* Whether the member would remove all others when it starts. */
bool etcd_forces_new_cluster(const struct component *etcd);
/*
 * For a member that would: appends whether others are healthy, and so would be lost. On kubeadm's first node
 * no manifest names them, so `api_serves` says whether an API server has just read from etcd.
 */
void etcd_check_new_cluster(const struct etcd_cluster *cluster, bool api_serves, struct checks *checks);
