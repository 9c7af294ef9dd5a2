/* One static pod's place on the disk, for the jobs that read or change it. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/change.h"
#include "guard/store/commit.h"

/* Zero is closed. It must stay in place. */
struct disk {
	struct store store;
	struct snapshot snapshot;
};

/* Reads the pod with no lock. */
int disk_read(const struct layout *layout, const char *pod, struct disk *disk, struct error *err);

/*
 * Waits for the locks, and opens the store. If they are still busy at the deadline, `busy` says so, and the
 * store stays closed. A dry run takes none.
 */
int disk_lock_store(struct session *session, struct deadline deadline, struct store *store,
                    struct verdict *busy, struct error *err);
/* Likewise, and then reads the pod. */
int disk_lock(struct session *session, const char *pod, struct deadline deadline, struct disk *disk,
              struct verdict *busy, struct error *err);
/*
 * Like disk_lock(), with the startup monitor's lock too. If that stays busy for some seconds, or until the
 * deadline, we go on without it and add to `warnings`.
 */
int disk_lock_for_rollback(struct session *session, const char *pod, struct deadline deadline,
                           struct disk *disk, struct verdict *busy, struct strings *warnings,
                           struct error *err);
/* Gives up the locks, and keeps the snapshot. */
void disk_unlock(struct disk *disk);
void disk_clear(struct disk *disk);

/* Whether the live manifest has an open trial, with or without a process that runs it. */
int disk_is_on_trial(const struct disk *disk, bool *on_trial, struct error *err);

/* Reads the change that made the live manifest live, if its trial is open or has failed. */
bool disk_read_change(const struct disk *disk, struct stored_change *change);

/* Fails if the disk has no trace of the pod, and names those that it has. */
int disk_check_known(const struct layout *layout, const char *pod, struct error *err);

/* Says what a commit did besides making a revision live. Call it with the locks released, as a log can block.
 */
void disk_report_commit(struct session *session, const struct commit *commit);
/* The part of that which applies to a commit that failed. */
void disk_report_warnings(struct session *session, const struct commit *commit);
void disk_report_duplicates(struct session *session, const struct strings *paths);
