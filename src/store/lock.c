/*
 * Takes locks, and gets past those of other users without losing the exclusion among root's programs.
 *
 * If another user has locked the resource directory, we lock SPARE_LOCK in it instead, and every run takes
 * that for as long as it exists. A lock file that another user has locked, or has replaced with a link, is
 * replaced with one of mode 0600, on which the Go programs then meet us.
 *
 * The holder is found in /proc/locks or, with CAP_SYS_PTRACE, among all processes' descriptors. One that
 * cannot be seen may be root, and counts. That is any process on the host, seen from a pod without hostPID.
 * Without the capability it is also a lock whose taker has ended, and any lock on Btrfs.
 *
 * The first release knows only the directory's lock, so another user's lock blocks it. If that user lets go
 * in the middle of our commit, it is not excluded from the rest of that commit.
 */
#include "guard/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "lock_holder.h"

/* Stands in for the lock on a directory that another user has locked. Only its owner can open it. */
#define SPARE_LOCK ".installer-guard-lock"
#define PRIVATE_MODE 0600
/* Anyone may write to /var/lock, so a link or a FIFO there is not to be trusted. */
#define OPEN_LOCK (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum lock_outcome {
	LOCK_FAILED = -1,
	LOCK_TAKEN,
	LOCK_BUSY,
	/* It is busy, but does not count. */
	LOCK_OTHER_USERS,
};

/* Moves a descriptor out of a variable that would close it. */
static int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static void set_busy(struct verdict *busy, const char *path)
{
	verdict_set(busy, VERDICT_BLOCKED, "another process holds the lock on %s", path);
	verdict_advise(busy, "Find it with 'lslocks' on the host, and run again once it has ended");
}

/* Sets `busy` in every case. A holder that we cannot see may be root, so it counts. */
static enum lock_outcome try_lock(int fd, const char *path, struct verdict *busy, struct error *err)
{
	*busy = (struct verdict){.kind = VERDICT_OK};
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return LOCK_TAKEN;
	if (errno != EWOULDBLOCK) {
		error_set_errno(err, FAILURE_GENERAL, "cannot lock %s", path);
		return LOCK_FAILED;
	}
	if (lock_find_holder(fd) == HOLDER_OTHER_USER)
		return LOCK_OTHER_USERS;
	set_busy(busy, path);
	return LOCK_BUSY;
}

static bool is_named(const char *path, const struct stat *file)
{
	struct stat named;

	return lstat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/*
 * Puts a file that is locked already, and that no other user can open, in the place of `squatted`. Every
 * program finds the lock by its name, so all of root's meet at the new file.
 *
 * Two of us may do this at once. The exchange shows what it has displaced, and the second, which has
 * displaced the file of the first, puts that back.
 */
static int replace_lock_file(const char *path, const struct stat *squatted, int *fd, struct verdict *busy,
                             struct error *err)
{
	AUTO_FREE char *temporary = xformat("%s.XXXXXX", path);
	AUTO(lock_release) int new_fd = mkostemp(temporary, O_CLOEXEC);

	if (new_fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot replace %s, which another user has taken",
		                  path);
	if (flock(new_fd, LOCK_EX | LOCK_NB) < 0 ||
	    renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_EXCHANGE) < 0) {
		error_set_errno(err, FAILURE_GENERAL, "cannot replace %s, which another user has taken",
		                path);
		unlink(temporary);
		return -1;
	}
	if (is_named(temporary, squatted)) {
		*fd = take_fd(&new_fd);
	} else {
		renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_EXCHANGE);
		set_busy(busy, path);
	}
	remove(temporary);
	return 0;
}

int lock_file_take(const char *path, int *fd, struct verdict *busy, struct error *err)
{
	struct stat status;

	*fd = -1;
	*busy = (struct verdict){.kind = VERDICT_OK};

	/* In a sticky directory, the kernel may refuse O_CREAT for a file that another user owns. */
	AUTO(close_fd) int opened = open(path, OPEN_LOCK);
	if (opened < 0 && errno == ENOENT)
		opened = open(path, OPEN_LOCK | O_CREAT, 0644);
	if (opened < 0 || fstat(opened, &status) < 0) {
		error_set_errno(err, FAILURE_GENERAL, "cannot open the lock file %s", path);
		if (lstat(path, &status) == 0 && !is_trusted_user(status.st_uid))
			return replace_lock_file(path, &status, fd, busy, err);
		return fail_advising(err, "Its directory must exist and be writable");
	}

	enum lock_outcome outcome = try_lock(opened, path, busy, err);
	if (outcome == LOCK_FAILED)
		return -1;
	if (outcome == LOCK_BUSY)
		return 0;
	if (outcome == LOCK_OTHER_USERS)
		return replace_lock_file(path, &status, fd, busy, err);

	/* One of us may have replaced the file since we opened it. */
	if (!is_named(path, &status)) {
		set_busy(busy, path);
		return 0;
	}
	*fd = take_fd(&opened);
	return 0;
}

/*
 * A directory cannot be replaced, so we get past another user's lock on it by way of a spare lock within it.
 *
 * Whoever gets the directory's lock takes the spare one too, if it exists. Whoever goes without creates and
 * takes the spare one first, and only then makes sure that the other user still has the directory. So a
 * process that gets the directory's lock after that moment finds the spare one, and finds it taken.
 */
int lock_dir_take(const struct dir *dir, int *spare_fd, struct verdict *busy, struct error *err)
{
	AUTO_FREE char *path = xformat("%s/" SPARE_LOCK, dir->path);
	int flags = OPEN_LOCK;

	*spare_fd = -1;

	enum lock_outcome outcome = try_lock(dir->fd, dir->path, busy, err);
	if (outcome == LOCK_FAILED)
		return -1;
	if (outcome == LOCK_BUSY)
		return 0;
	if (outcome == LOCK_OTHER_USERS)
		flags |= O_CREAT;

	AUTO(close_fd) int spare = openat(dir->fd, SPARE_LOCK, flags, PRIVATE_MODE);
	if (spare < 0 && errno == ENOENT && outcome == LOCK_TAKEN)
		return 0;
	if (spare < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot open the lock file %s", path);
	if (flock(spare, LOCK_EX | LOCK_NB) < 0) {
		set_busy(busy, path);
		return 0;
	}

	if (outcome == LOCK_OTHER_USERS)
		outcome = try_lock(dir->fd, dir->path, busy, err);
	if (outcome == LOCK_FAILED)
		return -1;
	if (outcome == LOCK_BUSY)
		return 0;
	*spare_fd = take_fd(&spare);
	return 0;
}

static int look(const char *path, int flags, struct verdict *busy, struct error *err)
{
	AUTO(close_fd) int fd = open(path, flags);

	*busy = (struct verdict){.kind = VERDICT_OK};
	if (fd >= 0 && try_lock(fd, path, busy, err) == LOCK_FAILED)
		return -1;
	return 0;
}

int lock_file_look(const char *path, struct verdict *busy, struct error *err)
{
	return look(path, OPEN_LOCK, busy, err);
}

int lock_dir_look(const char *path, struct verdict *busy, struct error *err)
{
	AUTO_FREE char *spare = xformat("%s/" SPARE_LOCK, path);

	if (look(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC, busy, err) < 0)
		return -1;
	if (busy->kind != VERDICT_OK)
		return 0;
	return lock_file_look(spare, busy, err);
}

void lock_release(int *fd)
{
	if (*fd >= 0)
		flock(*fd, LOCK_UN);
	close_fd(fd);
}
