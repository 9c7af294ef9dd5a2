/* Looks over the disk for static pods, and for what is damaged or doubled. Changes nothing. */
#pragma once

#include "guard/store/last_write.h"
#include "guard/store/snapshot.h"

/* Appends all that differs from what was installed, for the live manifest, its revision and its side files.
 */
int inspect_drift(const struct store *store, const struct snapshot *snapshot, struct findings *findings,
                  struct error *err);
/* Appends the other files that the kubelet loads and that define the same pod. */
int inspect_duplicates(const struct store *store, const char *own_name, const struct manifest *manifest,
                       struct strings *paths, struct error *err);
/* Appends the names that --pod could take, in order. */
int inspect_static_pods(const struct store *store, struct strings *names, struct error *err);
