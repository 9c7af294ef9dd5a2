/* Reads files that the user named. The node's own directories are the business of store/. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "guard/base/buffer.h"
#include "guard/base/clock.h"

/* Destructors for AUTO(). The first accepts -1 and keeps errno; the second accepts NULL and stdin. */
void close_fd(int *fd);
void close_stream(FILE **stream);

/* Opens a file that the user named, where "-" is standard input, and refuses it if it is past `limit`. */
FILE *input_open(const char *path, size_t limit, struct error *err);
/* What to call that file in a message. */
const char *input_name(const char *path);
/* Reads the next bytes: fewer than `size` only at the end. Errors do not name the file. */
int input_read(FILE *stream, void *data, size_t size, size_t *got, struct error *err);
/* Fails with an error that names the limit, which is a whole number of MiB. */
int fail_too_large(struct error *err, const char *what, size_t limit);

/* Reads a whole file that the user named. On failure, `content` is as it was. */
int file_read(const char *path, size_t limit, struct buffer *content, struct error *err);

/* `path` as seen from the directory that holds `file`. The caller frees it. */
char *path_beside(const char *file, const char *path);
/* What follows `directory` in `path`: nothing, or a slash and more. NULL if the path is not within it. */
const char *path_within(const char *path, const char *directory);

static inline msec_t modified_at(const struct stat *status)
{
	return msec_of(status->st_mtim);
}
