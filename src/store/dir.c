#include "guard/store/dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/bundle.h"

#define OPEN_DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static int fail_disk(const char *action, const char *path, const char *name, struct error *err)
{
	error_set_errno(err, FAILURE_GENERAL, "cannot %s %s%s%s", action, path, name ? "/" : "", name ?: "");
	if (errno == ENOSPC || errno == EDQUOT)
		return fail_advising(err,
		                     "Free some space, perhaps with 'installer-guard prune', and run again");
	if (errno == EROFS)
		return fail_advising(err, "Make the file system writable, and run again");
	if (errno == EACCES || errno == EPERM)
		return fail_advising(err, "Run as root");
	if (errno == ENOTDIR || errno == ELOOP || errno == EISDIR)
		return fail_advising(err, "Move aside the file or link that is in the way, and run again");
	return fail_advising(err, "Check the disk and the kernel's log, and run again");
}

void dir_close(struct dir *dir)
{
	if (dir->path)
		close_fd(&dir->fd);
	free(TAKE(dir->path));
}

int dir_sync(const struct dir *dir, struct error *err)
{
	return !dir->path || fsync(dir->fd) == 0 ? 0 : fail_disk("sync", dir->path, NULL, err);
}

int dir_open(const char *path, enum dir_mode mode, struct dir *dir, struct error *err)
{
	int fd = open(path, OPEN_DIRECTORY);

	if (fd >= 0) {
		*dir = (struct dir){fd, xstrdup(path)};
		for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
			dir->path[--size] = '\0';
		return 0;
	}
	if (errno != ENOENT || (mode == DIR_CREATE && streq(path, ".")))
		return fail_disk("open", path, NULL, err);
	if (mode == DIR_IF_EXISTS)
		return 0;

	AUTO_FREE char *for_parent = xstrdup(path), *for_name = xstrdup(path);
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
	*dir = (struct dir){fd, xformat("%s/%s", streq(parent->path, "/") ? "" : parent->path, name)};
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
	int count = dir->path ? scandirat(dir->fd, ".", &entries, NULL, alphasort) : 0;

	if (count < 0)
		return fail_disk("list", dir->path, NULL, err);
	for (int i = 0; i < count; i++) {
		if (!IS_ONE_OF(entries[i]->d_name, ".", ".."))
			strings_add(names, entries[i]->d_name);
		free(entries[i]);
	}
	return 0;
}

int dir_stat(const struct dir *dir, const char *name, struct stat *status, struct error *err)
{
	*status = (struct stat){0};
	if (!dir->path)
		return 0;
	if (fstatat(dir->fd, name, status, AT_SYMLINK_NOFOLLOW) == 0)
		return 1;
	return errno == ENOENT ? 0 : fail_disk("look at", dir->path, name, err);
}

int dir_read(const struct dir *dir, const char *name, struct buffer *content, struct stat *status,
             struct error *err)
{
	if (!dir->path)
		return 0;

	AUTO(close_fd) int fd = openat(dir->fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat found;
	char chunk[32768];
	ssize_t got;

	if (fd < 0 || fstat(fd, &found) < 0)
		return errno == ENOENT ? 0 : fail_disk("read", dir->path, name, err);
	if (!S_ISREG(found.st_mode) || (size_t)found.st_size > LIMIT_OBJECT) {
		error_set(err, FAILURE_GENERAL, "%s/%s is not a regular file of at most %zu MiB", dir->path,
		          name, LIMIT_OBJECT / MIB(1));
		return fail_advising(err, "Move it aside, and run again");
	}
	buffer_truncate(content, 0);
	while (content->size <= LIMIT_OBJECT && (got = read(fd, chunk, sizeof chunk)) != 0) {
		if (got < 0)
			return fail_disk("read", dir->path, name, err);
		buffer_append(content, chunk, (size_t)got);
	}
	if (status)
		*status = found;
	return 1;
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
	return close(fd) == 0 ? 0 : fail_disk("write", dir->path, name, err);
}

int dir_rename(const struct dir *from, const char *old, const struct dir *to, const char *new, unsigned flags,
               struct error *err)
{
	return renameat2(from->fd, old, to->fd, new, flags) == 0
	               ? 0
	               : fail_disk("rename into", to->path, new, err);
}

static int for_each_child(const struct dir *parent, const char *name,
                          int (*action)(const struct dir *, const char *, struct error *), struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings children = {0};

	if (dir_open_at(parent, name, DIR_IF_EXISTS, &dir, err) < 0 || dir_list(&dir, &children, err) < 0)
		return -1;
	ARRAY_FOREACH (child, children)
		if (action(&dir, *child, err) < 0)
			return -1;
	return 0;
}

int dir_remove(const struct dir *dir, const char *name, struct error *err)
{
	struct stat status;
	int found = dir_stat(dir, name, &status, err);

	if (found <= 0)
		return found;
	if (S_ISDIR(status.st_mode) && for_each_child(dir, name, dir_remove, err) < 0)
		return -1;
	if (unlinkat(dir->fd, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) < 0)
		return fail_disk("remove", dir->path, name, err);
	return 0;
}

int dir_sync_tree(const struct dir *dir, const char *name, struct error *err)
{
	AUTO(close_fd) int fd = openat(dir->fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_disk("open", dir->path, name, err);
	if (S_ISDIR(status.st_mode) && for_each_child(dir, name, dir_sync_tree, err) < 0)
		return -1;
	return fsync(fd) == 0 ? 0 : fail_disk("sync", dir->path, name, err);
}
