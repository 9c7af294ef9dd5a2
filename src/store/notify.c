#include "guard/store/notify.h"

#include <errno.h>
#include <libgen.h>
#include <sys/inotify.h>
#include <unistd.h>

#define CHANGES (IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF)

/* For a directory that is not there yet, watches the nearest one above it that is. */
static int watch_nearest(int fd, const char *path, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(path);

	if (inotify_add_watch(fd, path, CHANGES) >= 0)
		return 0;
	if (errno != ENOENT || streq(path, "."))
		return fail_errno(err, FAILURE_GENERAL, "cannot watch %s", path);
	if (watch_nearest(fd, dirname(copy), err) < 0)
		return -1;
	inotify_add_watch(fd, path, CHANGES); /* in case it appeared in between */
	return 0;
}

int store_notify(const struct layout *layout, int *fd, struct error *err)
{
	AUTO_FREE char *records = xformat("%s/" RECORDS_DIR, layout->resource_dir);
	char events[4096];

	if (*fd < 0 && (*fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot watch the disk");
	while (read(*fd, events, sizeof events) > 0)
		continue;
	return watch_nearest(*fd, layout->manifest_dir, err) < 0 ? -1 : watch_nearest(*fd, records, err);
}
