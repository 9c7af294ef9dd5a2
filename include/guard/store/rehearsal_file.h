/*
 * What one pod of a rehearsal has on the node: its manifest, and a scratch directory in memory. Neither
 * outlasts the process that made it.
 */
#pragma once

#include <sys/types.h>

#include "guard/base/buffer.h"

/* Zero is no file. */
struct rehearsal_file {
	/* The pod's name. It is new each time, so that no other rehearsal's pod can be taken for this one. */
	char *name;
	char *path, *temporary_path;
	/* Only root can enter it. It exists once rehearsal_file_make_scratch() has succeeded. */
	char *scratch;
	/* A child that removes everything when `lifeline` closes, however we end. */
	pid_t janitor;
	int lifeline;
	/* Locked for as long as we need the file. */
	int lock;
};

/* Chooses the name. The kubelet sees nothing yet. After any failure here, remove the file as usual. */
int rehearsal_file_open(const char *manifest_dir, struct rehearsal_file *file, struct error *err);
/* Fails unless the directory would be in memory, and so be gone after a reboot. */
int rehearsal_file_make_scratch(struct rehearsal_file *file, struct error *err);
/* Makes the manifest appear whole. */
int rehearsal_file_publish(struct rehearsal_file *file, const struct buffer *content, struct error *err);
void rehearsal_file_remove(struct rehearsal_file *file);
/* Leaves the removal to the janitor, which waits for any other process that was given `lock` and `lifeline`.
 */
void rehearsal_file_let_go(struct rehearsal_file *file);

/*
 * Removes the files of rehearsals whose processes are both gone, as after a power cut. It needs no lock, and
 * leaves what it cannot remove: such a pod has ended, or lacks the scratch directory that it needs to start.
 */
void rehearsal_files_sweep(const char *manifest_dir);
