/*
 * Names for work in progress, and the removal of what earlier runs left under them. A scratch name is a stem,
 * or the stem, a tilde and more. No pod's name has a tilde.
 */
#pragma once

#include "guard/store/dir.h"

/* Among the records, and in the cert directory. */
#define STAGING "staging"

/* A pod's stem in the manifest and resource directories. The caller frees it. */
char *scratch_stem(const char *pod);
/* A name with this stem that nothing has, not even a leftover that cannot be removed. The caller frees it. */
char *scratch_name(const struct dir *dir, const char *stem);
/* Removes all that has this stem. Leftovers stand in nobody's way, so what stays is only a warning. */
void scratch_sweep(const struct dir *dir, const char *stem, struct strings *warnings);
/* Likewise, what any pod's run has left here a good while ago. */
void scratch_sweep_old(const struct dir *dir, struct strings *warnings);
