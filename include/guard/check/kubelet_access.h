/*
 * Whether kube-apiserver can call this node's kubelet, as it must for `kubectl logs` and `kubectl exec`. No
 * probe and no other check takes that path.
 */
#pragma once

#include "guard/check/api.h"
#include "guard/model/baseline.h"

#define KUBELET_ACCESS_CHECK "kubelet-access"

/* Asks once, appends the answer, and notes it in the baseline. These two fail only on a stop signal. */
int kubelet_access_check_before(const struct cluster_target *target, struct deadline deadline,
                                struct baseline *baseline, struct checks *checks, struct error *err);

/* Asks again if it passed before. Only what the server's own settings explain is a failure. */
int kubelet_access_check_after(const struct cluster_target *target, struct deadline deadline,
                               const struct baseline *baseline, struct checks *checks, struct error *err);
