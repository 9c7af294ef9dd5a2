/* The steering is no child of ours once it has begun, so it is known only by its lock. */
#include "guard/node/steering.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "guard/base/deadline.h"
#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/base/process.h"

#define TIME_TO_START SECONDS(20)
#define TIME_TO_STOP SECONDS(5)
#define LOOK_INTERVAL 20

/* `arguments[0]` is filled in. The program's complaint becomes the error. */
static int run_program(char **arguments, struct error *err)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO(buffer_clear) struct buffer output = {0};
	int ends[2], exit_code;
	pid_t pid;

	if (!self || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot run " STEERING_PROGRAM);

	AUTO_FREE char *path = path_beside(self, STEERING_PROGRAM);
	AUTO(close_fd) int output_fd = ends[0];
	arguments[0] = path;
	int started = process_start(arguments, environ, -1, ends[1], &pid, err);
	close(ends[1]);
	if (started < 0)
		return -1;

	if (process_collect(pid, output_fd, MIB(1), monotonic_now() + TIME_TO_START, &output, &exit_code,
	                    err) < 0)
		return fail_within(err, "%s", path);
	if (exit_code == 0)
		return 0;
	if (output.size == 0)
		return fail(err, FAILURE_GENERAL, "%s exited with %d", path, exit_code);
	return fail(err, FAILURE_GENERAL, "%.*s", (int)strcspn(output.data, "\n"), output.data);
}

int steering_check(struct error *err)
{
	return run_program((char *[]){NULL, "--check", NULL}, err);
}

int steering_start(const struct steering_request *request, struct error *err)
{
	AUTO_FREE char *port = xformat("%d", request->port);
	AUTO_FREE char *pid = xformat("%d", request->pid);
	AUTO_FREE char *inode = xformat("%lld", (long long)request->inode);
	/* Unlike the originals, these copies are not closed by exec. */
	AUTO(close_fd) int first = dup(request->kept_fds[0]), second = dup(request->kept_fds[1]);

	if (first < 0 || second < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot run " STEERING_PROGRAM);
	return run_program((char *[]){NULL, port, pid, inode, NULL}, err);
}

pid_t steering_find(int port)
{
	AUTO_FREE char *path = xformat(STEERING_LOCK_FORMAT, port);
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = {.l_type = F_RDLCK};

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK || lock.l_pid < 0)
		return 0;
	return lock.l_pid;
}

int steering_stop(int port, struct error *err)
{
	const struct deadline patience = deadline_in(TIME_TO_STOP);
	pid_t pid;

	while ((pid = steering_find(port)) > 0) {
		if (kill(pid, deadline_passed(patience) ? SIGKILL : SIGTERM) < 0 && errno != ESRCH)
			return fail_errno(err, FAILURE_GENERAL, "cannot stop the steering, process %d", pid);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
	}
	return 0;
}
