/* The guard waits with no lock held, then takes the lock and looks once more. */
#include "guard/job/guard/exclusive.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "guard/base/process.h"
#include "guard/base/signals.h"
#include "guard/store/lock.h"

/* These are a shell's exit codes. */
enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

int exclusive_enter(struct guard *guard, struct deadline deadline, int *lock_fd, struct verdict *verdict,
                    struct error *err)
{
	const char *lock_file = guard->rules.lock_file;

	for (;;) {
		guard->rules.lock_file = lock_file;
		if (guard_wait(guard, deadline, verdict, err) < 0)
			return -1;
		if (verdict->kind != VERDICT_OK)
			return 0;

		if (lock_file_take(lock_file, lock_fd, verdict, err) < 0)
			return -1;
		if (verdict->kind == VERDICT_BLOCKED)
			continue;

		/* The lock is ours now, so the last look must not count it as busy. */
		guard->rules.lock_file = NULL;
		if (guard_look(guard, deadline, verdict, err) < 0)
			return -1;
		if (verdict->kind != VERDICT_BLOCKED)
			return 0;
		lock_release(lock_fd);
	}
}

int exclusive_run(char *const *command, int lock_fd, struct error *err)
{
	pid_t pid;

	if (signals_check(err) < 0)
		return -1;

	fcntl(lock_fd, F_SETFD, 0);
	if (process_start(command, environ, -1, -1, &pid, err) < 0) {
		err->code = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		return fail_advising(err, "Check the command after '--'");
	}
	return process_supervise(pid);
}
