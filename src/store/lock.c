#include "guard/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "guard/base/file.h"

int lock_try(int fd, const char *path, struct error *err)
{
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno != EWOULDBLOCK)
		return fail_errno(err, FAILURE_GENERAL, "cannot lock %s", path);
	error_set(err, FAILURE_BLOCKED, "another process holds the lock on %s", path);
	return fail_advising(err, "Find it with 'lslocks', and run again once it has ended");
}

int lock_file_try(const char *path, struct error *err)
{
	/* Anyone may write to /var/lock, so a link or a FIFO there is not to be trusted. */
	int fd = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);

	if (fd < 0) {
		error_set_errno(err, FAILURE_GENERAL, "cannot open the lock file %s", path);
		return fail_advising(err, "Its directory must exist and be writable");
	}
	if (lock_try(fd, path, err) < 0)
		close_fd(&fd);
	return fd;
}

void lock_release(int *fd)
{
	if (*fd >= 0)
		flock(*fd, LOCK_UN);
	close_fd(fd);
}

int lock_verdict(int result, struct verdict *busy, const struct error *err)
{
	*busy = (struct verdict){.kind = VERDICT_OK};
	if (result >= 0)
		return 0;
	if (err->code != FAILURE_BLOCKED)
		return -1;
	verdict_set(busy, VERDICT_BLOCKED, "%s", err->message);
	verdict_advise(busy, "%s", err->advice);
	return 0;
}

int lock_file_take(const char *path, int *fd, struct verdict *busy, struct error *err)
{
	*fd = lock_file_try(path, err);
	return lock_verdict(*fd, busy, err);
}
