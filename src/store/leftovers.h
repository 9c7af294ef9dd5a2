/* Finds and removes the temporary files that killed runs have left, wherever they are. It needs the locks. */
#pragma once

#include "guard/store/store.h"

/*
 * Notes durably that a temporary file is about to be made in this directory on the host. Nothing else would
 * lead back there if we were killed.
 */
int leftovers_note_dir(struct store *store, const char *path, struct error *err);
/* Removes the pod's leftovers, and the old ones of any other. What stays is only a warning. */
void leftovers_sweep(const struct store *store, const char *pod, struct strings *warnings);
