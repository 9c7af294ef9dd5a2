/* One static pod's place on the disk, for the jobs that change it. */
#pragma once

#include "guard/job/session.h"
#include "guard/store/commit.h"

/* Zero is closed. It must stay in place. */
struct disk {
	struct store store;
	struct snapshot pod;
};

/* Reads the pod with no lock. */
int disk_read(const struct layout *layout, const char *pod, struct disk *disk, struct error *err);
/* Takes the locks, waiting for them until the session's deadline. A dry run takes none. */
int disk_lock_store(struct session *session, const struct layout *layout, struct store *store,
                    struct error *err);
/* Likewise, and then reads the pod. */
int disk_lock(struct session *session, const struct layout *layout, const char *pod, struct disk *disk,
              struct error *err);
/* Gives up the locks, and keeps what was read. */
void disk_unlock(struct disk *disk);
void disk_clear(struct disk *disk);

/* Fails if the disk has no trace of the pod, and names those that it has. */
int disk_check_known(const struct layout *layout, const char *pod, struct error *err);
/* Says what a commit did besides making a revision live. */
void disk_report_commit(struct session *session, const struct commit *commit);
void disk_report_duplicates(struct session *session, const struct strings *paths);
