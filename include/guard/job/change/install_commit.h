/* The part of an install that runs under the locks. */
#pragma once

#include "guard/job/change/install_state.h"

/*
 * Takes the locks, looks at the disk once more, stores the trial, and makes the bundle live. If a lock, a
 * hold or another installer is in the way, the verdict is blocked and nothing has changed. A dry run is never
 * blocked.
 */
int install_commit(struct install *install, struct verdict *verdict, struct error *err);

/*
 * Gives an operator's manifests the bytes that they get on this disk. The commit does so itself; this is for
 * those who must know beforehand whether the pod will restart.
 */
int install_choose_texts(struct install *install, struct disk *disk, struct error *err);

/* Superseded if the manifest that the new one was made from is no longer live. The commit asks this too. */
void install_judge_basis(const struct install *install, const struct snapshot *snapshot,
                         struct verdict *verdict);
