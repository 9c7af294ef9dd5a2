/* Asks every member of etcd how it is, all at once. It only reads. */
#pragma once

#include "guard/etcd/access.h"

/* How long to wait for a silent member. A healthy one takes milliseconds, and a refusal comes at once. */
#define ETCD_PATIENCE ((msec_t)1800)

/*
 * Replaces `cluster`. Whatever etcd does is an answer: see `sight`. This fails only for a stop signal, or if
 * the event loop does. The deadline is on the monotonic clock, and is usually ETCD_PATIENCE from now.
 *
 * If this node's member is down, the others are found by the API server's endpoints, by --initial-cluster,
 * and by what etcd_access_add() was given. On kubeadm's first node, only the last of these names them.
 */
int etcd_cluster_ask(const struct etcd_access *access, msec_t deadline, struct etcd_cluster *cluster,
                     struct error *err);
