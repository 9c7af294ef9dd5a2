/* A copy of a manifest for an admin to edit. */
#pragma once

#include "guard/base/buffer.h"
#include "guard/base/error.h"

/* Zero is none. */
struct draft {
	char *directory;
	char *path;
};

/* Writes the text to a file of this name, in a new directory that only we can enter. */
int draft_create(struct draft *draft, const char *name, const struct buffer *text, struct error *err);
/* Runs VISUAL, EDITOR or vi on it, and fails unless that succeeds. The editor's output goes to `output_fd`.
 */
int draft_edit(const struct draft *draft, int output_fd, struct error *err);
/* Removes the directory, with whatever the editor has left in it. */
void draft_remove(const struct draft *draft);
/* Leaves the files. */
void draft_clear(struct draft *draft);
