#include "guard/base/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/base/signals.h"

int process_start(char *const *arguments, char *const *environment, int input_fd, int output_fd, pid_t *pid,
                  struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t no_signals;

	/* The event loop blocks SIGCHLD, and the child must not inherit that. */
	sigemptyset(&no_signals);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &no_signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, the exit status would be lost */
	posix_spawn_file_actions_init(&actions);
	if (input_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	if (output_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	int number = posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = number;
	return number == 0 ? 0 : fail_errno(err, FAILURE_GENERAL, "cannot run %s", arguments[0]);
}

int process_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? FAILURE_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_supervise(pid_t pid)
{
	sigset_t awaited, previous;
	int status = 0;
	pid_t ended;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &awaited, &previous);
	for (int number = signals_take(); (ended = waitpid(pid, &status, WNOHANG)) == 0;) {
		siginfo_t info;

		if (number > 0 && number != SIGCHLD)
			kill(pid, number);
		number = sigwaitinfo(&awaited, &info);
		if (number == SIGINT && info.si_code == SI_KERNEL) /* the terminal told the child as well */
			number = 0;
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return ended < 0 ? FAILURE_GENERAL : process_exit_code(status);
}
