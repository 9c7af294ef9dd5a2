/* Reads the end of a container's log, which the runtime writes in CRI's line format. */
#pragma once

#include "guard/model/runtime.h"

#define CONTAINER_LOG_TAIL 262144 /* how much of the file's end is read */
#define CONTAINER_LOG_LINE 4096   /* a longer line is cut, and ends in "..." */

/*
 * Appends the last `count` lines that are not blank to `lines`, the oldest first, without their time and
 * stream. They are the container's own bytes: pass them through append_printable() on the way to a terminal.
 * It fails unless `path` is a regular file that can be read.
 */
int container_log_tail(const char *path, size_t count, struct strings *lines, struct error *err);

/* The line that says why the container failed: see log_cause(). NULL if none can be read. Free it. */
char *container_log_cause(const char *path);

/* Like container_log_tail(), for bytes in memory. With `mid_line`, the first line is skipped. */
void container_log_parse(const char *data, size_t size, bool mid_line, size_t count, struct strings *lines);

/*
 * Where the container's log is: what the runtime said, or else the kubelet's usual place under /var/log/pods.
 * NULL if the names would not be safe in a path. The caller frees it.
 */
char *container_log_path(const struct sandbox *sandbox, const struct runtime_container *container);
