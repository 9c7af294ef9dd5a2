/*
 * The process's one event loop. Sockets, timers, files and children all advance whenever anyone runs it, so a
 * job can wait for any of them together. Every function that runs it fails once a stop signal has come.
 */
#pragma once

#include <systemd/sd-event.h>

#include "guard/base/clock.h"
#include "guard/base/error.h"

/* Creates the loop, which also feeds the service manager's watchdog. Call signals_catch() first. */
int loop_open(struct error *err);
void loop_close(void);
/* For adding a source. Release it with loop_remove(). */
sd_event *loop_event(void);
/* Removes a source from the loop. Accepts NULL. */
void loop_remove(sd_event_source **source);

/* Says that some evidence has changed. The present or the next loop_wait() then returns. */
void loop_wake(void);
/* The "wait" of a job: runs the loop until loop_wake() has been called, or until the monotonic time. */
int loop_wait(msec_t until, struct error *err);

/*
 * These two are for a step that blocks, such as a request or a pause. They leave any loop_wake() for the
 * job's next loop_wait(), so that news which comes meanwhile is not lost.
 */
int loop_run_once(msec_t until, struct error *err);
int loop_sleep(msec_t until, struct error *err);

/* Calls a function from the loop, once for each timer_set(). It must stay in place while it is set. */
struct timer {
	void (*expired)(void *context);
	void *context;
	sd_event_source *source;
};

/* Replaces any earlier time. NEVER stops the timer. */
void timer_set(struct timer *timer, msec_t at);
void timer_clear(struct timer *timer);
