/* Finds the startup monitor's lock by the pod's name, and does without it where it cannot be had. */
#include "guard/store/monitor_lock.h"

#include <sys/file.h>

#include "guard/model/snapshot.h"
#include "guard/store/lock.h"

/* Shells and flock(1) pass a lock on in a descriptor below this. */
#define DESCRIPTORS_TO_SEARCH 256

static char *lock_path(const char *pod)
{
	AUTO_FREE char *operand = operand_name(pod);

	return xformat("/var/lock/%s-installer.lock", operand);
}

/* We may have this very file by --lock-file, or have inherited it from `wait -- COMMAND` or flock(1). */
static bool is_ours_already(const char *path)
{
	struct stat named, opened;

	if (stat(path, &named) < 0)
		return false;
	for (int fd = 0; fd < DESCRIPTORS_TO_SEARCH; fd++)
		if (fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev &&
		    opened.st_ino == named.st_ino && flock(fd, LOCK_EX | LOCK_NB) == 0)
			return true;
	return false;
}

static bool has_monitor(const struct store *store, const char *pod)
{
	AUTO_FREE char *operand = operand_name(pod);
	AUTO_FREE char *name = xformat("%s-startup-monitor-pod.yaml", operand);
	struct stat status;

	return dir_stat(&store->manifests, name, &status, &(struct error){0}) == LOOKUP_FOUND;
}

void monitor_lock_take(struct store *store, const char *pod, struct verdict *busy, struct strings *warnings)
{
	AUTO_FREE char *path = lock_path(pod);
	struct error problem;
	int fd;

	*busy = (struct verdict){.kind = VERDICT_OK};
	if (store->layout->lock_files[0])
		return;

	if (lock_file_take(path, &fd, busy, &problem) < 0) {
		AUTO_FREE char *warning = xformat(
		        "going on without the startup monitor's lock, so its fallback could replace our manifest: %s",
		        problem.message);

		if (has_monitor(store, pod))
			strings_add_once(warnings, warning);
		*busy = (struct verdict){.kind = VERDICT_OK};
	} else if (busy->kind == VERDICT_OK) {
		ARRAY_APPEND(store->lock_fds, fd);
	} else if (is_ours_already(path)) {
		*busy = (struct verdict){.kind = VERDICT_OK};
	}
}

void monitor_lock_look(const struct layout *layout, const char *pod, struct verdict *busy)
{
	AUTO_FREE char *path = lock_path(pod);

	if (layout->lock_files[0] || lock_file_look(path, busy, &(struct error){0}) < 0 ||
	    (busy->kind != VERDICT_OK && is_ours_already(path)))
		*busy = (struct verdict){.kind = VERDICT_OK};
}
