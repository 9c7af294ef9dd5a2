/* flock(2), as the Go installer and the startup monitor use it. Nothing here waits. */
#pragma once

#include "guard/model/verdict.h"

/*
 * Creates the file if need be, and locks it. `busy` becomes VERDICT_OK, or VERDICT_BLOCKED if someone else
 * has the lock. `fd` is -1 unless `busy` is VERDICT_OK; give it to lock_release().
 */
int lock_file_take(const char *path, int *fd, struct verdict *busy, struct error *err);
/* Turns the outcome of a call that may fail with FAILURE_BLOCKED into a verdict. */
int lock_verdict(int result, struct verdict *busy, const struct error *err);

/* Locks an open file or directory. Fails with FAILURE_BLOCKED if someone else has it. */
int lock_try(int fd, const char *path, struct error *err);
/* Creates the file if need be, and returns its locked descriptor. */
int lock_file_try(const char *path, struct error *err);
/* Unlocks and closes, even if a child still has the descriptor. Accepts -1. */
void lock_release(int *fd);
