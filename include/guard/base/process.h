/* Child processes. An exit code is as a shell would give it: 128 and up is death by a signal. */
#pragma once

#include <sys/types.h>

#include "guard/base/buffer.h"
#include "guard/base/clock.h"

/* Starts a program from PATH. A descriptor of -1 leaves ours in place. On failure, errno says why. */
int process_start(char *const *arguments, char *const *environment, int input_fd, int output_fd, pid_t *pid,
                  struct error *err);

/*
 * Runs the event loop and reads the child's output until the child has ended. It does not wait for the pipe
 * to close, as the child may have left an agent behind. On failure, the child is killed.
 */
int process_collect(pid_t pid, int output_fd, size_t limit, msec_t deadline, struct buffer *output,
                    int *exit_code, struct error *err);

/*
 * Runs a shell command in a session of its own, with no input, and keeps the last `kept` bytes of its output
 * and its errors. Whatever is left of its process group is killed at its end, or at the monotonic time. In
 * that case the exit code is -1.
 */
int process_run_shell(const char *command, size_t kept, msec_t deadline, struct buffer *output,
                      int *exit_code, struct error *err);

/* Waits for the child's end, passing our signals on, and returns its exit code. */
int process_supervise(pid_t pid);
