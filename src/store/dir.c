/* System calls on a directory's entries, with errors that name the file and say what to do. */
#include "guard/store/dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/bundle.h"

#define OPEN_DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* `name` may be NULL. */
static int fail_disk(const char *action, const char *path, const char *name, struct error *err)
{
	if (name)
		error_set_errno(err, FAILURE_GENERAL, "cannot %s %s/%s", action, path, name);
	else
		error_set_errno(err, FAILURE_GENERAL, "cannot %s %s", action, path);

	switch (errno) {
	case ENOSPC:
	case EDQUOT:
		return fail_advising(err, "Free some space, perhaps by pruning old revisions, and run again");
	case EROFS:
		return fail_advising(err, "Make the file system writable, and run again");
	case EACCES:
	case EPERM:
		if (geteuid() != 0)
			return fail_advising(err, "Run as root");
		return fail_advising(
		        err, "Look at it and its directory with 'lsattr -d' and 'ls -ldZ', and run again");
	case EBUSY:
		return fail_advising(err, "Unmount it, and run again");
	case ENOTDIR:
	case ELOOP:
	case EISDIR:
		return fail_advising(err, "Move aside the file or link that is in the way, and run again");
	default:
		return fail_advising(err, "Check the disk and the kernel's log, and run again");
	}
}

void dir_close(struct dir *dir)
{
	if (dir->path)
		close_fd(&dir->fd);
	free(TAKE(dir->path));
}

int dir_sync(const struct dir *dir, struct error *err)
{
	if (dir->path && fsync(dir->fd) < 0)
		return fail_disk("sync", dir->path, NULL, err);
	return 0;
}

/*
 * We sync a directory's parent between making it and writing into it. A run that is killed in between leaves
 * an empty directory that a power cut could still take away, with all that a later run has put in it.
 */
int dir_sync_if_new(const struct dir *dir, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	if (!dir->path || names.count > 0)
		return 0;

	/* Where we can neither read nor write, we have made nothing. */
	AUTO(close_fd) int parent = openat(dir->fd, "..", OPEN_DIRECTORY);
	if (parent < 0 || fsync(parent) == 0 || errno == EROFS || errno == EINVAL)
		return 0;
	return fail_disk("sync", dir->path, "..", err);
}

int dir_open(const char *path, enum dir_mode mode, struct dir *dir, struct error *err)
{
	int fd = open(path, OPEN_DIRECTORY);

	if (fd >= 0) {
		*dir = (struct dir){.fd = fd, .path = xstrdup(path)};
		for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
			dir->path[size - 1] = '\0';
		if (mode == DIR_CREATE)
			return dir_sync_if_new(dir, err);
		return 0;
	}
	if (errno != ENOENT || (mode == DIR_CREATE && streq(path, ".")))
		return fail_disk("open", path, NULL, err);
	if (mode == DIR_IF_EXISTS)
		return 0;

	AUTO_FREE char *for_parent = xstrdup(path);
	AUTO_FREE char *for_name = xstrdup(path);
	AUTO(dir_close) struct dir parent = {0};
	if (dir_open(dirname(for_parent), DIR_CREATE, &parent, err) < 0)
		return -1;
	return dir_open_at(&parent, basename(for_name), DIR_CREATE, dir, err);
}

int dir_open_at(const struct dir *parent, const char *name, enum dir_mode mode, struct dir *dir,
                struct error *err)
{
	if (!parent->path)
		return 0;

	int fd = openat(parent->fd, name, OPEN_DIRECTORY | O_NOFOLLOW);
	if (fd < 0 && errno == ENOENT) {
		if (mode == DIR_IF_EXISTS)
			return 0;
		if (mkdirat(parent->fd, name, DIRECTORY_MODE) < 0 && errno != EEXIST)
			return fail_disk("create", parent->path, name, err);
		if (dir_sync(parent, err) < 0)
			return -1;
		fd = openat(parent->fd, name, OPEN_DIRECTORY | O_NOFOLLOW);
	}
	if (fd < 0)
		return fail_disk("open", parent->path, name, err);

	const char *above = streq(parent->path, "/") ? "" : parent->path;
	*dir = (struct dir){.fd = fd, .path = xformat("%s/%s", above, name)};
	return 0;
}

int dir_make(const struct dir *parent, const char *name, struct dir *dir, struct error *err)
{
	if (mkdirat(parent->fd, name, DIRECTORY_MODE) < 0 && errno != EEXIST)
		return fail_disk("create", parent->path, name, err);
	return dir_open_at(parent, name, DIR_CREATE, dir, err);
}

int dir_list(const struct dir *dir, struct strings *names, struct error *err)
{
	AUTO_FREE struct dirent **entries = NULL;

	if (!dir->path)
		return 0;

	int count = scandirat(dir->fd, ".", &entries, NULL, NULL);
	if (count < 0)
		return fail_disk("list", dir->path, NULL, err);
	for (int i = 0; i < count; i++) {
		if (!IS_ONE_OF(entries[i]->d_name, ".", ".."))
			strings_add(names, entries[i]->d_name);
		free(entries[i]);
	}
	strings_sort(names);
	return 0;
}

/* For a call on `name` that has failed. */
static enum lookup absent_or_failed(const char *action, const struct dir *dir, const char *name,
                                    struct error *err)
{
	if (errno == ENOENT)
		return LOOKUP_ABSENT;
	fail_disk(action, dir->path, name, err);
	return LOOKUP_FAILED;
}

enum lookup dir_stat(const struct dir *dir, const char *name, struct stat *status, struct error *err)
{
	*status = (struct stat){0};
	if (!dir->path)
		return LOOKUP_ABSENT;
	if (fstatat(dir->fd, name, status, AT_SYMLINK_NOFOLLOW) < 0)
		return absent_or_failed("look at", dir, name, err);
	return LOOKUP_FOUND;
}

bool dir_can_read(const struct stat *status)
{
	return S_ISREG(status->st_mode) && (uintmax_t)status->st_size <= LIMIT_OBJECT;
}

enum lookup dir_read(const struct dir *dir, const char *name, struct buffer *content, struct stat *status,
                     struct error *err)
{
	struct stat found;
	char chunk[32768];

	if (!dir->path)
		return LOOKUP_ABSENT;

	AUTO(close_fd) int fd = openat(dir->fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &found) < 0)
		return absent_or_failed("read", dir, name, err);
	if (!dir_can_read(&found)) {
		error_set(err, FAILURE_GENERAL, "%s/%s is not a regular file of at most %zu MiB", dir->path,
		          name, LIMIT_OBJECT / MIB(1));
		error_advise(err, "Move it aside, and run again");
		return LOOKUP_FAILED;
	}

	buffer_truncate(content, 0);
	while (content->size <= LIMIT_OBJECT) {
		ssize_t got = read(fd, chunk, sizeof chunk);

		if (got < 0)
			return absent_or_failed("read", dir, name, err);
		if (got == 0)
			break;
		buffer_append(content, chunk, (size_t)got);
	}
	if (status)
		*status = found;
	return LOOKUP_FOUND;
}

char *dir_link_target(const struct dir *dir, const char *name)
{
	char target[PATH_MAX] = "";

	if (!dir->path || readlinkat(dir->fd, name, target, sizeof target - 1) < 0)
		return NULL;
	return xstrdup(target);
}

/* A bind mount has the device number of its source, which may be ours. So only the kernel can tell it. */
const char *dir_why_pinned(const struct dir *dir, const char *name)
{
	struct statx status;

	if (statx(dir->fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &status) < 0)
		return NULL;
	if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return "a mount point";
	if (status.stx_attributes & STATX_ATTR_IMMUTABLE)
		return "immutable (chattr +i)";
	if (status.stx_attributes & STATX_ATTR_APPEND)
		return "append-only (chattr +a)";
	return NULL;
}

int dir_write(const struct dir *dir, const char *name, const struct buffer *content, mode_t mode,
              struct error *err)
{
	int fd = openat(dir->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return fail_disk("create", dir->path, name, err);
	for (size_t done = 0; done < content->size;) {
		ssize_t written = write(fd, content->data + done, content->size - done);

		if (written < 0) {
			close_fd(&fd);
			return fail_disk("write", dir->path, name, err);
		}
		done += (size_t)written;
	}
	/* Only a head start: with all files under way together, the first fsync does the work of most. */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	if (close(fd) < 0)
		return fail_disk("write", dir->path, name, err);
	return 0;
}

int dir_set_access(const struct dir *dir, const char *name, uid_t owner, gid_t group, mode_t mode,
                   struct error *err)
{
	AUTO(close_fd) int fd = openat(dir->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_disk("open", dir->path, name, err);
	/* A sandbox may forbid the call even where it would change nothing. */
	if ((status.st_uid != owner || status.st_gid != group) && fchown(fd, owner, group) < 0)
		return fail_disk("set the owner of", dir->path, name, err);
	if (fchmod(fd, mode) < 0)
		return fail_disk("set the mode of", dir->path, name, err);
	return 0;
}

int dir_rename(const struct dir *from, const char *old, const struct dir *to, const char *new, unsigned flags,
               struct error *err)
{
	if (renameat2(from->fd, old, to->fd, new, flags) < 0)
		return fail_disk("rename into", to->path, new, err);
	return 0;
}

/* Appends to `left` a sentence about each entry that stays. The directories above such an entry stay too. */
static int remove_tree(const struct dir *dir, const char *name, struct strings *left, struct error *err)
{
	struct stat status;
	size_t left_before = left->count;
	int flags = 0;

	enum lookup lookup = dir_stat(dir, name, &status, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT)
		return 0;

	const char *pinned = dir_why_pinned(dir, name);
	if (pinned) {
		ARRAY_APPEND(*left, xformat("%s/%s is %s, and is left in place", dir->path, name, pinned));
		return 0;
	}
	if (S_ISDIR(status.st_mode)) {
		AUTO(dir_close) struct dir inner = {0};
		AUTO(strings_clear) struct strings children = {0};

		if (dir_open_at(dir, name, DIR_IF_EXISTS, &inner, err) < 0 ||
		    dir_list(&inner, &children, err) < 0)
			return -1;
		ARRAY_FOREACH (child, children)
			if (remove_tree(&inner, *child, left, err) < 0)
				return -1;
		if (left->count > left_before)
			return 0;
		flags = AT_REMOVEDIR;
	}
	if (unlinkat(dir->fd, name, flags) == 0)
		return 0;

	/* A mode or a security module may forbid it, as lastingly as an attribute does. */
	bool is_forbidden = errno == EACCES || errno == EPERM || errno == EBUSY;
	fail_disk("remove", dir->path, name, err);
	if (!is_forbidden)
		return -1;
	strings_add(left, err->message);
	return 0;
}

int dir_discard(const struct dir *dir, const char *name, struct strings *warnings, struct error *err)
{
	AUTO(strings_clear) struct strings left = {0};

	if (remove_tree(dir, name, &left, err) < 0)
		return -1;
	ARRAY_FOREACH (sentence, left)
		strings_add_once(warnings, *sentence);
	return 0;
}

int dir_remove(const struct dir *dir, const char *name, struct error *err)
{
	AUTO(strings_clear) struct strings left = {0};

	if (remove_tree(dir, name, &left, err) < 0)
		return -1;
	if (left.count > 0)
		return fail(err, FAILURE_GENERAL, "%s", left.items[0]);
	return 0;
}

int dir_sync_tree(const struct dir *dir, const char *name, struct error *err)
{
	AUTO(close_fd) int fd = openat(dir->fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_disk("open", dir->path, name, err);
	if (S_ISDIR(status.st_mode)) {
		AUTO(dir_close) struct dir inner = {0};
		AUTO(strings_clear) struct strings children = {0};

		if (dir_open_at(dir, name, DIR_IF_EXISTS, &inner, err) < 0 ||
		    dir_list(&inner, &children, err) < 0)
			return -1;
		ARRAY_FOREACH (child, children)
			if (dir_sync_tree(&inner, *child, err) < 0)
				return -1;
	}
	if (fsync(fd) < 0)
		return fail_disk("sync", dir->path, name, err);
	return 0;
}
