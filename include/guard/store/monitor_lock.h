/*
 * The lock under which library-go's startup monitor judges a static pod, and puts its last known good
 * manifest back. Whoever replaces that pod's manifest takes it, unless --pod-manifests-lock-file names
 * another. Nothing here waits, and nothing fails: a pod or a sandboxed unit may have no /var/lock.
 */
#pragma once

#include "guard/store/store.h"

/*
 * Adds the lock to a store that has the others, or makes `busy` VERDICT_BLOCKED. If the lock is out of reach,
 * and the pod has a startup monitor, that is a warning.
 */
void monitor_lock_take(struct store *store, const char *pod, struct verdict *busy, struct strings *warnings);
/* Says whether monitor_lock_take() would be blocked just now. Creates nothing. */
void monitor_lock_look(const struct layout *layout, const char *pod, struct verdict *busy);
