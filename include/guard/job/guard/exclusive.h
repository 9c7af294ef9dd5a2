/* Runs a command as the only installer. Its lock is not the commit's, as the command may itself be `install`.
 */
#pragma once

#include "guard/job/guard/guard.h"

/* Waits until the guard is clear with its rules' lock file held. If the verdict is OK, `*lock_fd` has the
 * lock. */
int exclusive_enter(struct guard *guard, struct deadline deadline, int *lock_fd, struct verdict *verdict,
                    struct error *err);

/* Returns the command's exit code. The command inherits the lock, so it stays exclusive if we are killed. */
int exclusive_run(char *const *command, int lock_fd, struct error *err);
