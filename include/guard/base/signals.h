/* SIGTERM, SIGINT and SIGHUP become an error at the next wait or read. A commit has neither, so it finishes.
 */
#pragma once

#include "guard/base/error.h"

int signals_catch(struct error *err);
/* Readable once a signal has come. It is -1 before signals_catch(). */
int signals_fd(void);
/* Fails if a signal has come. */
int signals_check(struct error *err);
/* Forgets the signal that has come, and returns its number or 0. */
int signals_take(void);
/* From now on SIGHUP does not stop us, so that the work survives a dropped connection. */
void signals_outlive_hangup(void);
