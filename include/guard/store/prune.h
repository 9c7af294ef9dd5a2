/* Removes revisions from the disk. */
#pragma once

#include "guard/policy/change/plan.h"
#include "guard/store/snapshot.h"

/*
 * Removes what plan_pruning() lets go, and says in `pruning` what became of each revision. Whenever it stops,
 * a revision is whole, or gone, or without a manifest. It works on a full disk, follows no link and enters no
 * mount. `snapshot` must have been read under the locks.
 */
int prune_revisions(struct store *store, const struct snapshot *snapshot, const struct retention *retention,
                    bool dry_run, struct pruning *pruning, struct error *err);
