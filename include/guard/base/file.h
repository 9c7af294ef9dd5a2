#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "guard/base/buffer.h"
#include "guard/base/clock.h"

void close_fd(int *fd);
void close_stream(FILE **stream);

/* Opens a file that the user named, where "-" is standard input, and refuses it if it is past `limit`. */
FILE *input_open(const char *path, size_t limit, struct error *err);
const char *input_name(const char *path);
/* Reads the next bytes: fewer than `size` only at the end. Errors do not name the file. */
int input_read(FILE *stream, void *data, size_t size, size_t *got, struct error *err);
int fail_too_large(struct error *err, const char *what, size_t limit);

/* Reads a whole file that the user named. */
int file_read(const char *path, size_t limit, struct buffer *content, struct error *err);

/* `path` as seen from the directory that holds `file`. */
char *path_beside(const char *file, const char *path);

static inline msec_t modified_at(const struct stat *status)
{
	return msec_of(status->st_mtim);
}
