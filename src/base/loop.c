/* The event loop, on sd-event. */
#include "guard/base/loop.h"

#include <errno.h>
#include <signal.h>

#include "guard/base/memory.h"
#include "guard/base/signals.h"

#define USEC_PER_MSEC 1000
/* By default sd-event may be 250 ms late, to save power. */
#define TIMER_ACCURACY_USEC 1

static sd_event *event;
static sd_event_source *signal_source;
static bool woken;

static int fail_loop(int negative_errno, const char *action, struct error *err)
{
	errno = -negative_errno;
	return fail_errno(err, FAILURE_GENERAL, "cannot %s the event loop", action);
}

/* It only has to end the sleep: loop_run_once() then asks signals_check(). */
static int on_signal(sd_event_source *source, int fd, uint32_t events, void *context)
{
	(void)source, (void)fd, (void)events, (void)context;
	return 0;
}

int loop_open(struct error *err)
{
	sigset_t child_ended;

	/* sd-event can watch a child only while SIGCHLD is blocked. If it were ignored, exit codes would be
	 * lost. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_ended, NULL);

	int result = sd_event_new(&event);
	if (result >= 0 && signals_fd() >= 0)
		result = sd_event_add_io(event, &signal_source, signals_fd(), EPOLLIN, on_signal, NULL);
	if (result >= 0)
		result = sd_event_set_watchdog(event, true);
	if (result < 0)
		return fail_loop(result, "create", err);
	return 0;
}

void loop_close(void)
{
	loop_remove(&signal_source);
	event = sd_event_unref(event);
}

sd_event *loop_event(void)
{
	return event;
}

void loop_remove(sd_event_source **source)
{
	*source = sd_event_source_disable_unref(*source);
}

void loop_wake(void)
{
	woken = true;
}

int loop_run_once(msec_t until, struct error *err)
{
	uint64_t timeout = UINT64_MAX;

	if (signals_check(err) < 0)
		return -1;
	if (until < NEVER)
		timeout = (uint64_t)later(until - monotonic_now(), 0) * USEC_PER_MSEC;

	int result = sd_event_run(event, timeout);
	if (result < 0)
		return fail_loop(result, "run", err);
	return signals_check(err);
}

int loop_sleep(msec_t until, struct error *err)
{
	while (monotonic_now() < until)
		if (loop_run_once(until, err) < 0)
			return -1;
	return 0;
}

int loop_wait(msec_t until, struct error *err)
{
	/* One turn is taken even with news in hand, so that a busy job starves neither sockets nor the
	 * watchdog. */
	if (loop_run_once(woken ? 0 : until, err) < 0)
		return -1;
	while (!woken && monotonic_now() < until)
		if (loop_run_once(until, err) < 0)
			return -1;
	woken = false;
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
	const struct timer *timer = context;

	(void)source, (void)time;
	timer->expired(timer->context);
	return 0;
}

void timer_set(struct timer *timer, msec_t at)
{
	if (at >= NEVER) {
		timer_clear(timer);
		return;
	}

	uint64_t time = (uint64_t)later(at, 0) * USEC_PER_MSEC;
	if (timer->source) {
		sd_event_source_set_time(timer->source, time);
		sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT);
		return;
	}

	/* This fails only for want of memory or descriptors. Every wait has a deadline of its own besides. */
	sd_event_add_time(event, &timer->source, CLOCK_MONOTONIC, time, TIMER_ACCURACY_USEC, on_timer, timer);
}

void timer_clear(struct timer *timer)
{
	loop_remove(&timer->source);
}
