/* `restart --stale`: restarts each static pod that is older than one of its certificates or kubeconfigs. */
#pragma once

#include "commands/change.h"

/* Restarts the pod that `*pod` names, as `restart POD` does. */
typedef int restart_function(struct invocation *invocation, char **pod, struct disk *disk,
                             struct apply *apply, struct error *err);

/* It stops at the first restart that fails, or that is not confirmed. */
int restart_stale(struct invocation *invocation, restart_function *restart, struct error *err);
