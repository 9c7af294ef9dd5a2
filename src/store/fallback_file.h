/*
 * The revisions that the startup monitor fell back from. Only the live manifest tells of a fallback, so the
 * commit that replaces that manifest notes it here.
 */
#pragma once

#include "guard/model/snapshot.h"
#include "guard/store/store.h"

#define FALLBACKS_SUFFIX ".fallbacks"

/* Fills in the snapshot. A file that cannot be read counts as empty, as it must not stop a rollback. */
void fallback_file_read(const struct store *store, struct snapshot *snapshot);
void fallback_file_format(const struct revisions *failed, struct buffer *text);
