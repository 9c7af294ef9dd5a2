/* Snapshots of etcd, as `etcd-snapshots/<pod>.<number>.db` among the records. They hold every Secret. */
#pragma once

#include "guard/store/store.h"

/* Zero has not begun. */
struct etcd_backup {
	struct dir dir;
	/* Where to write the snapshot. The file has no name yet, so a run that is killed leaves nothing
	 * behind. */
	int fd;
	/* Set once it is kept. */
	char *path;
};

/* Fails if `size` more bytes would leave the disk short. It needs no lock. */
int etcd_backup_begin(const struct layout *layout, int64_t size, struct etcd_backup *backup,
                      struct error *err);
/* Names the file durably, and then removes all of the pod's snapshots but this one and the one before. */
int etcd_backup_keep(struct etcd_backup *backup, const char *pod, struct error *err);
void etcd_backup_clear(struct etcd_backup *backup);
