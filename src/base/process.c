/* Starts other programs, and waits for them. */
#include "guard/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/base/signals.h"

/* A child that is `detached` has no terminal, leads a process group, and writes its errors to `output_fd`. */
static int spawn(char *const *arguments, char *const *environment, int input_fd, int output_fd, bool detached,
                 pid_t *pid, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t no_signals;

	/* The event loop blocks SIGCHLD, and the child must not inherit that. */
	sigemptyset(&no_signals);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &no_signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (detached ? POSIX_SPAWN_SETSID : 0));

	posix_spawn_file_actions_init(&actions);
	if (input_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	if (output_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	if (detached)
		posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
	int number = posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);

	errno = number;
	if (number != 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot run %s", arguments[0]);
	return 0;
}

int process_start(char *const *arguments, char *const *environment, int input_fd, int output_fd, pid_t *pid,
                  struct error *err)
{
	return spawn(arguments, environment, input_fd, output_fd, false, pid, err);
}

/* A child whose output is being read. */
struct child {
	int output_fd;
	size_t limit;
	/* Output past the limit pushes the oldest out, and is no failure. */
	bool keeps_tail;
	/* Its process group is killed when it ends. */
	bool leads_group;
	struct buffer *output;
	bool ended;
	int exit_code;
	sd_event_source *end_source;
	sd_event_source *output_source;
};

static void child_clear(struct child *child)
{
	loop_remove(&child->end_source);
	loop_remove(&child->output_source);
}

static void read_output(struct child *child)
{
	struct buffer *output = child->output;
	char chunk[4096];
	ssize_t got = -1;
	/* This is enough to empty a full pipe, and still returns to the loop if the child never pauses. */
	size_t most = child->keeps_tail ? MIB(2) : child->limit;

	while (output->size <= most && (got = read(child->output_fd, chunk, sizeof chunk)) > 0)
		buffer_append(output, chunk, (size_t)got);
	if (child->keeps_tail && output->size > child->limit) {
		memmove(output->data, output->data + output->size - child->limit, child->limit);
		buffer_truncate(output, child->limit);
	}
	/* A pipe that is closed stays readable, and would keep the loop spinning. */
	if (got == 0)
		loop_remove(&child->output_source);
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *child)
{
	(void)source, (void)fd, (void)events;
	read_output(child);
	return 0;
}

static int on_end(sd_event_source *source, const siginfo_t *info, void *context)
{
	struct child *child = context;

	(void)source;
	/* The child is reaped only after this call, so its number cannot be another group's yet. */
	if (child->leads_group)
		kill(-info->si_pid, SIGKILL);
	child->ended = true;
	child->exit_code = info->si_status;
	if (info->si_code != CLD_EXITED)
		child->exit_code += FAILURE_SIGNAL;
	read_output(child);
	return 0;
}

static int await_end(struct child *child, pid_t pid, msec_t deadline, struct error *err)
{
	fcntl(child->output_fd, F_SETFL, O_NONBLOCK);

	int result = sd_event_add_child(loop_event(), &child->end_source, pid, WEXITED, on_end, child);
	if (result >= 0)
		result = sd_event_add_io(loop_event(), &child->output_source, child->output_fd, EPOLLIN,
		                         on_output, child);
	if (result < 0) {
		errno = -result;
		return fail_errno(err, FAILURE_GENERAL, "cannot wait for it");
	}

	while (!child->ended) {
		if (monotonic_now() >= deadline)
			return fail(err, FAILURE_GENERAL, "it did not finish by the deadline");
		if (loop_run_once(deadline, err) < 0)
			return -1;
		if (child->output->size > child->limit)
			return fail_too_large(err, "its output", child->limit);
	}
	return 0;
}

int process_collect(pid_t pid, int output_fd, size_t limit, msec_t deadline, struct buffer *output,
                    int *exit_code, struct error *err)
{
	AUTO(child_clear) struct child child = {.output_fd = output_fd, .limit = limit, .output = output};
	int result = await_end(&child, pid, deadline, err);

	if (!child.ended) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	*exit_code = child.exit_code;
	return result;
}

int process_run_shell(const char *command, size_t kept, msec_t deadline, struct buffer *output,
                      int *exit_code, struct error *err)
{
	char *const arguments[] = {"/bin/sh", "-c", "--", (char *)command, NULL};
	AUTO(close_fd) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int ends[2];
	pid_t pid;

	if (nothing < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot run /bin/sh");
	AUTO(close_fd) int output_fd = ends[0];
	int started = spawn(arguments, environ, nothing, ends[1], true, &pid, err);
	close(ends[1]);
	if (started < 0)
		return -1;

	AUTO(child_clear)
	struct child child = {.output_fd = output_fd,
	                      .limit = kept,
	                      .keeps_tail = true,
	                      .leads_group = true,
	                      .output = output};
	int result = await_end(&child, pid, deadline, err);
	*exit_code = child.exit_code;
	if (child.ended)
		return result;

	kill(-pid, SIGKILL);
	waitpid(pid, NULL, 0);
	*exit_code = -1;
	return err->code < FAILURE_SIGNAL && monotonic_now() >= deadline ? 0 : -1;
}

int process_supervise(pid_t pid)
{
	sigset_t awaited;
	sigset_t previous;
	int status = 0;
	pid_t ended;

	/* The loop cannot say who sent a signal, and nothing else needs it now, so we wait here. */
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &awaited, &previous);

	int early = signals_take();
	if (early)
		kill(pid, early);

	while ((ended = waitpid(pid, &status, WNOHANG)) == 0) {
		siginfo_t info;
		int number = sigwaitinfo(&awaited, &info);

		/* After Ctrl-C, the terminal has told the child as well. */
		bool from_terminal = number == SIGINT && info.si_code == SI_KERNEL;
		if (number > 0 && number != SIGCHLD && !from_terminal)
			kill(pid, number);
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);

	if (ended < 0)
		return FAILURE_GENERAL;
	if (WIFSIGNALED(status))
		return FAILURE_SIGNAL + WTERMSIG(status);
	return WEXITSTATUS(status);
}
