/* Reads what the disk says about one static pod. policy/history says what it means. */
#pragma once

#include "guard/policy/cutover.h"
#include "guard/policy/history.h"
#include "guard/store/revision.h"

/*
 * Reads the live manifest, the record and the list of revisions, and examines those that a rollback would
 * pass. It borrows `name`. Call snapshot_clear() even if it fails.
 */
int snapshot_read(const struct store *store, const char *name, struct snapshot *snapshot, struct error *err);
