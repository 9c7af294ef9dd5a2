/* flock(2), as the Go installer and the startup monitor use it. Nothing here waits. */
#pragma once

#include "guard/base/error.h"

/* Locks an open file or directory. Fails with FAILURE_BLOCKED if someone else has it. */
int lock_try(int fd, const char *path, struct error *err);
/* Creates the file if need be, and returns its locked descriptor. */
int lock_file_try(const char *path, struct error *err);
/* Unlocks and closes, even if a child still has the descriptor. Accepts -1. */
void lock_release(int *fd);
