/* A handler, and not a signalfd, so that a signal also ends a read from a pipe or a terminal. */
#include "guard/base/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#include "guard/base/memory.h"

static volatile sig_atomic_t caught;
static int wake_fd = -1;

static void on_stop(int number)
{
	int saved = errno;

	caught = number;
	eventfd_write(wake_fd, 1);
	errno = saved;
}

/* Unlike SIG_IGN, a handler is not inherited by the commands that we run. */
static void carry_on(int number)
{
	(void)number;
}

int signals_catch(struct error *err)
{
	static const int stops[] = {SIGTERM, SIGINT, SIGHUP};
	/* No SA_RESTART: a read from a pipe or a terminal must end too. */
	const struct sigaction stop = {.sa_handler = on_stop}, survive = {.sa_handler = carry_on};

	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wake_fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create an eventfd");
	for (size_t i = 0; i < LENGTH_OF(stops); i++) {
		struct sigaction inherited;

		sigaction(stops[i], &stop, &inherited);
		if (stops[i] == SIGHUP && inherited.sa_handler == SIG_IGN) /* nohup */
			sigaction(SIGHUP, &inherited, NULL);
	}
	sigaction(SIGPIPE, &survive, NULL);
	sigaction(SIGXFSZ, &survive, NULL);
	return 0;
}

int signals_fd(void)
{
	return wake_fd;
}

int signals_check(struct error *err)
{
	if (!caught)
		return 0;
	error_set(err, FAILURE_SIGNAL + caught, "stopped by SIG%s", sigabbrev_np(caught));
	return fail_advising(err, "It is safe to run the command again");
}

int signals_take(void)
{
	eventfd_t count;

	eventfd_read(wake_fd, &count);
	return __atomic_exchange_n(&caught, 0, __ATOMIC_SEQ_CST);
}

void signals_outlive_hangup(void)
{
	const struct sigaction survive = {.sa_handler = carry_on, .sa_flags = SA_RESTART};

	sigaction(SIGHUP, &survive, NULL);
}
