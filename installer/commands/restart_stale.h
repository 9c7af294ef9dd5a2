/* `restart --stale`: restarts each static pod that is older than one of its certificates or kubeconfigs. */
#pragma once

#include "commands/change.h"

/* Calls `restart` for each pod. It stops at the first that fails, or that is not confirmed. */
int restart_stale(struct invocation *invocation, change_function *restart, struct error *err);
