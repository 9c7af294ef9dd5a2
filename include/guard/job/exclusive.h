/* Runs a command as the only installer. Its lock is not the commit lock: the command may itself be `install`.
 */
#pragma once

#include "guard/job/guard.h"

/* Waits until the guard is clear with the lock held, and returns the lock's descriptor. */
int exclusive_enter(struct guard *guard, const char *lock_path, struct error *err);
/* Returns the command's exit code. The command inherits the lock, so it stays exclusive if we are killed. */
int exclusive_run(char *const *command, int lock_fd, struct error *err);
