/* SIGTERM, SIGINT and SIGHUP become an error at the next wait or read. A commit does neither, so it finishes.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/error.h"

int signals_catch(struct error *err);
/* Readable once a signal has come; -1 before signals_catch(). */
int signals_fd(void);
/* Fails if a signal has come. */
int signals_check(struct error *err);
/* Forgets the signal that has come, and returns its number or 0. For passing it on to a child. */
int signals_take(void);

/* Sleeps until `fd` (or -1) is readable: 1; until the time: 0; or until a signal: -1. */
int sleep_until(msec_t until, int fd, struct error *err);
/* The time until `until`, as poll() takes it. */
int poll_timeout(msec_t until);
