/*
 * flock(2), as the Go installer and the startup monitor use it. Any user who can read a file can lock it, so
 * a lock that is seen to be another user's does not count. Nothing here waits.
 */
#pragma once

#include "guard/model/verdict.h"
#include "guard/store/dir.h"

/*
 * In each of these, `busy` becomes VERDICT_OK, or VERDICT_BLOCKED if someone else has the lock. Give the
 * descriptors to lock_release().
 */

/* Creates the file if need be, and locks it. `fd` is -1 unless `busy` is VERDICT_OK. */
int lock_file_take(const char *path, int *fd, struct verdict *busy, struct error *err);
/* Locks a directory until it is closed. `spare_fd` is a second lock that goes with it, or -1. */
int lock_dir_take(const struct dir *dir, int *spare_fd, struct verdict *busy, struct error *err);
/* These only look, and create nothing. */
int lock_file_look(const char *path, struct verdict *busy, struct error *err);
int lock_dir_look(const char *path, struct verdict *busy, struct error *err);
/* Unlocks and closes, even if a child still has the descriptor. Accepts -1. */
void lock_release(int *fd);
