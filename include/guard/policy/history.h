/* What is live, whether it was edited, and what the way back is. */
#pragma once

#include "guard/model/snapshot.h"

/* The number that an operator would compare: the manifest's label, or else ours. May be NO_REVISION. */
int64_t history_cluster_revision(const struct snapshot *pod);
/* Whether the live manifest is neither one that we made live nor any revision's. */
bool history_is_edited(const struct snapshot *pod);
bool history_is_confirmed(const struct snapshot *pod);
/* One step back from the live manifest. Its revision may be NO_REVISION, and its digest unset. */
struct version history_previous(const struct snapshot *pod);
/* The same, except that an interrupted rollback is only finished. */
struct version history_rollback_target(const struct snapshot *pod);

/* Drops the entries whose directories are gone, but for `kept`. Returns whether there were any. */
bool history_forget_removed(struct snapshot *pod, int64_t kept);
