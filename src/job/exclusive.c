#include "guard/job/exclusive.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "guard/base/process.h"
#include "guard/base/signals.h"
#include "guard/store/lock.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
}; /* as in a shell */

static int probe_lock(void *path, struct error *err)
{
	AUTO(lock_release) int fd = lock_file_try(path, err);

	return fd < 0 ? -1 : 0;
}

int exclusive_enter(struct guard *guard, const char *lock_path, struct error *err)
{
	for (;;) {
		guard->host = (struct guard_host){.probe = probe_lock, .context = (void *)lock_path};
		if (guard_wait(guard, err) < 0)
			return -1;
		guard->host.probe = NULL;

		int fd = lock_file_try(lock_path, err);
		if (fd < 0 && err->code != FAILURE_BLOCKED)
			return -1;

		int clear = fd < 0 ? 0 : guard_look(guard, err);
		if (clear > 0)
			return fd;
		lock_release(&fd);
		if (clear < 0)
			return -1;
	}
}

int exclusive_run(char *const *command, int lock_fd, struct error *err)
{
	pid_t pid;

	if (signals_check(err) < 0)
		return -1;
	fcntl(lock_fd, F_SETFD, 0);
	if (process_start(command, environ, -1, -1, &pid, err) == 0)
		return process_supervise(pid);
	err->code = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return fail_advising(err, "Check the command after '--'");
}
