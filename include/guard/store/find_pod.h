/* Finds the static pod that a manifest is a new version of. */
#pragma once

#include "guard/model/manifest.h"
#include "guard/store/store.h"

/*
 * Gives the name that --pod would take: of the live file that defines this pod, or did before it was broken
 * or deleted. Failing that it is `stem`, if that is a pod on this node; and for a new pod, the manifest's own
 * name. `stem` is that of the manifest's file, or NULL. The caller frees `*pod`.
 */
int find_pod(const struct store *store, const struct manifest *manifest, const char *stem, char **pod,
             struct error *err);
