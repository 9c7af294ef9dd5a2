/* A rehearsal's manifest, which is in the manifest directory for no longer than the process that wrote it
 * lives. */
#pragma once

#include <sys/types.h>

#include "guard/base/buffer.h"

/* Zero is no file. */
struct rehearsal_file {
	char *path, *temporary_path;
	/* A child that removes the file when `lifeline` closes, however we end. */
	pid_t janitor;
	int lifeline;
	/* Locked for as long as we need the file. */
	int lock;
};

/* Makes <name>.json appear whole. The name starts with REHEARSAL_PREFIX. After a failure, remove it as usual.
 */
int rehearsal_file_create(const char *manifest_dir, const char *name, const struct buffer *content,
                          struct rehearsal_file *file, struct error *err);
void rehearsal_file_remove(struct rehearsal_file *file);

/*
 * Removes the files of rehearsals whose processes are both gone, as after a power cut. It needs no lock, and
 * leaves what it cannot remove: such a pod prints a version and ends.
 */
void rehearsal_files_sweep(const char *manifest_dir);
