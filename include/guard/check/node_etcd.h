/* The one check before a change that uses the network. It only asks etcd for its status. */
#pragma once

#include "guard/check/node_view.h"
#include "guard/model/check.h"

#define CHECK_ETCD_SERVERS "etcd-servers"

/*
 * If a kube-apiserver is to reach etcd otherwise than the live one, appends whether etcd answers that way.
 * Silence is a failure only if etcd does answer the live way. The function fails only on a stop signal.
 */
int check_etcd_servers(const struct manifest *manifest, const struct node_view *node, struct checks *checks,
                       struct error *err);
