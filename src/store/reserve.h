/*
 * Room that is set aside for a rollback, where the manifests and the records share a file system. It is a
 * directory of files with no content that matters, each of which holds an inode and some blocks. All of this
 * needs the locks.
 */
#pragma once

#include "guard/store/store.h"

/* How many pieces leave room to write this many bytes, and the usual files and this many side files. */
size_t reserve_pieces_for(size_t bytes, size_t side_files);

/* Starts a reserve, unless there is one or the records are on another file system. */
int reserve_create(const struct store *store, struct error *err);
/* Grows the reserve, if there is one, to so many pieces. It takes what it can get even if it fails. */
int reserve_fill(const struct store *store, size_t pieces, struct error *err);
/*
 * Gives the reserve's room back if the file system is nearly too full for `pieces`. Returns the size that
 * reserve_fill() should restore, or 0 if the reserve was left alone.
 */
size_t reserve_release_if_needed(const struct store *store, size_t pieces);
