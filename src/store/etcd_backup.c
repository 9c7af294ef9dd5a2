/* Snapshots are numbered, not dated, so that a clock which was set back cannot make the newest look old. */
#include "guard/store/etcd_backup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	KEPT_SNAPSHOTS = 2,
	/* By default the kubelet starts to evict pods once less of a disk is free. */
	LEAST_FREE_PERCENT = 15,
};

int etcd_backup_begin(const struct layout *layout, int64_t size, struct etcd_backup *backup,
                      struct error *err)
{
	AUTO_FREE char *path = xformat("%s/" RECORDS_DIR "/etcd-snapshots", layout->resource_dir);
	struct statvfs disk;

	if (dir_open(path, DIR_CREATE, &backup->dir, err) < 0)
		return -1;
	if (fstatvfs(backup->dir.fd, &disk) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot tell how much room %s has", path);

	double left = (double)disk.f_bavail * (double)disk.f_frsize - (double)size;
	if (left * 100 < (double)disk.f_blocks * (double)disk.f_frsize * LEAST_FREE_PERCENT)
		return fail(err, FAILURE_GENERAL,
		            "its %.1f MiB would leave less than %d%% of the disk of %s free",
		            (double)size / (double)MIB(1), LEAST_FREE_PERCENT, path);

	backup->fd = openat(backup->dir.fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (backup->fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create a file in %s", path);
	return 0;
}

/* 0 unless the file is one of the pod's snapshots. */
static int64_t number_of(const char *name, const char *pod)
{
	const char *digits = after_prefix(after_prefix(name, pod), ".");
	int64_t number = 0;

	return digits && streq(scan_number(digits, &number), ".db") ? number : 0;
}

int etcd_backup_keep(struct etcd_backup *backup, const char *pod, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};
	int64_t number = 1;

	if (dir_list(&backup->dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names)
		if (number_of(*name, pod) >= number)
			number = number_of(*name, pod) + 1;

	AUTO_FREE char *unnamed = xformat("/proc/self/fd/%d", backup->fd);
	backup->path = xformat("%s/%s.%" PRId64 ".db", backup->dir.path, pod, number);
	if (fsync(backup->fd) < 0 ||
	    linkat(AT_FDCWD, unnamed, backup->dir.fd, basename(backup->path), AT_SYMLINK_FOLLOW) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot write %s", backup->path);
	if (dir_sync(&backup->dir, err) < 0)
		return -1;

	/* An old one that cannot be removed takes nothing from the new one. */
	ARRAY_FOREACH (name, names)
		if (number_of(*name, pod) > 0 && number_of(*name, pod) <= number - KEPT_SNAPSHOTS)
			unlinkat(backup->dir.fd, *name, 0);
	return 0;
}

void etcd_backup_clear(struct etcd_backup *backup)
{
	if (backup->fd > 0)
		close(backup->fd);
	dir_close(&backup->dir);
	free(backup->path);
	*backup = (struct etcd_backup){0};
}
