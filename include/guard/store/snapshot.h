/* What the disk says about one static pod. Where our record disagrees with the files, the files are right. */
#pragma once

#include "guard/policy/cutover.h"
#include "guard/policy/history.h"
#include "guard/policy/retention.h"
#include "guard/store/store.h"

#define RECORD_SUFFIX ".record"

int snapshot_read(const struct store *store, const char *name, struct snapshot *pod, struct error *err);
void snapshot_clear(struct snapshot *pod);

/* Under the lock: writes the record if it has changed. The caller syncs the directory of records. */
int snapshot_save(struct store *store, struct snapshot *pod, struct error *err);
/* Formats the record into `record_text`, and returns whether that changed it. */
bool snapshot_update_record_text(struct snapshot *pod);

char *revision_dir_name(const char *pod, int64_t revision);
/* The revision that a directory of this name would hold, or NO_REVISION. */
int64_t revision_of_dir(const char *pod, const char *name);
int revision_open(const struct store *store, const char *pod, int64_t revision, struct dir *dir,
                  struct error *err);
/* A revision's copy of the main manifest: 1, or 0 if there is none. */
int revision_read_manifest(const struct store *store, const struct snapshot *pod, int64_t revision,
                           struct buffer *text, struct error *err);
