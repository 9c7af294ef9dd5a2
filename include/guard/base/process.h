#pragma once

#include <sys/types.h>

#include "guard/base/clock.h"
#include "guard/base/error.h"

/* Starts a program from PATH. A descriptor of -1 leaves ours in place. On failure, errno says why. */
int process_start(char *const *arguments, char *const *environment, int input_fd, int output_fd, pid_t *pid,
                  struct error *err);
/* A wait status as a shell would report it. */
int process_exit_code(int wait_status);
/* Waits for the end, passing our signals on, and returns the exit code. */
int process_supervise(pid_t pid);
