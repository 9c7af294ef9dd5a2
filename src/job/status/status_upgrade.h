/* The step of `status` that finds what `kubeadm upgrade` would drop. */
#pragma once

#include "guard/job/status/node_status.h"

/* It asks for kubeadm's configuration only if the cluster has been seen, and fails only on a signal. */
int status_foresee_upgrade(struct session *session, struct node_status *status, struct error *err);
