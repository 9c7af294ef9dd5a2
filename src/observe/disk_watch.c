/* Watches the manifest directory and our records with inotify. */
#include "guard/observe/disk_watch.h"

#include <errno.h>
#include <libgen.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "guard/store/store.h"

#define CHANGES (IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF)

/* Which file changed does not matter: the job reads the disk afresh. */
static int on_change(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct disk_watch *watch = context;
	char ignored[4096];

	(void)source, (void)events;
	while (read(fd, ignored, sizeof ignored) > 0) {
		watch->changed = true;
		loop_wake();
	}
	return 0;
}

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

	/* It may have appeared between the two calls. */
	inotify_add_watch(fd, path, CHANGES);
	return 0;
}

static int open_inotify(struct disk_watch *watch, struct error *err)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot watch the disk");

	int result = sd_event_add_io(loop_event(), &watch->source, fd, EPOLLIN, on_change, watch);
	if (result < 0) {
		close(fd);
		errno = -result;
		return fail_errno(err, FAILURE_GENERAL, "cannot watch the disk");
	}
	sd_event_source_set_io_fd_own(watch->source, true);
	return 0;
}

int disk_watch_arm(struct disk_watch *watch, const struct layout *layout, struct error *err)
{
	AUTO_FREE char *records = xformat("%s/" RECORDS_DIR, layout->resource_dir);

	if (!watch->source && open_inotify(watch, err) < 0)
		return -1;

	int fd = sd_event_source_get_io_fd(watch->source);
	if (watch_nearest(fd, layout->manifest_dir, err) < 0)
		return -1;
	return watch_nearest(fd, records, err);
}

void disk_watch_clear(struct disk_watch *watch)
{
	loop_remove(&watch->source);
	watch->changed = false;
}
