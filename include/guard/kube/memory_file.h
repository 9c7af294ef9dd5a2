/*
 * Gives inline PEM a path, without putting it on a disk. libcurl takes authorities from memory only
 * since 7.77, and when it is built on GnuTLS it silently ignores a client certificate that it is given in
 * memory.
 */
#pragma once

#include "guard/base/error.h"

/* Zero is closed. */
struct memory_file {
	/* It is under /proc, and good only in this process. */
	char *path;
	int fd;
};

/* For a `text` of NULL, it succeeds and leaves the file closed. */
int memory_file_open(struct memory_file *file, const char *text, struct error *err);
/* Accepts a file that is closed. */
void memory_file_close(struct memory_file *file);
