/*
 * The files that a rehearsed program sees: the node's, read-only, with some replaced by copies in memory.
 * Nothing on the node is created or changed for it, not even a mount point.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/component.h"
#include "guard/model/rehearsal.h"

struct rehearsal_view {
	/* Set this, and leave the rest zero. It is borrowed. */
	const struct component *component;
	struct arena arena;
	/* Each is named by its path in the container. */
	struct bundle_files replaced;
	struct rehearsal_mounts mounts;
};

/* Shows each of the files of --file wherever a mount would bring it in. `side_files` may be NULL. */
void rehearsal_view_add_side_files(struct rehearsal_view *view, const struct bundle_files *side_files);
/* Has the program find other content at a path of the container. It must have no link, and no "..". */
void rehearsal_view_replace(struct rehearsal_view *view, const char *path, const struct buffer *content);
/* Writes the copies under `scratch`, and works out the mounts. */
int rehearsal_view_build(struct rehearsal_view *view, const char *scratch, struct error *err);
void rehearsal_view_clear(struct rehearsal_view *view);

/* Writes a new file in a scratch directory, with this very mode whatever the umask. */
int rehearsal_write_file(const char *path, const struct buffer *content, mode_t mode, struct error *err);
/* Likewise for a directory. */
int rehearsal_make_directory(const char *path, mode_t mode, struct error *err);
