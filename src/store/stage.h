/* Compares what should be on disk with what is, and stages the difference in a transaction. */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/side_files.h"
#include "guard/store/transaction.h"

int stage_file(struct transaction *transaction, struct place *place, const struct bundle_file *file,
               struct error *err);
/*
 * Like stage_file(), where the admin may have put a symbolic link. One that leads to this content stays. Any
 * other is replaced with a warning, as what it leads to is not ours to change.
 */
int stage_manifest(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                   struct error *err);
/* Like stage_file(), for a file of our own that is not listed among the changes. */
int stage_bookkeeping(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                      struct error *err);
/*
 * Writes the file at `path` anew with this content, owner and mode, or removes it if `state` has no file. On
 * failure the transaction is as it was, and may go on without it.
 */
int stage_host_file(struct transaction *transaction, const char *path, const struct file_state *state,
                    const struct buffer *content, struct error *err);
/* Replaces the object's directory whole or, if the object is absent, removes it. */
int stage_object(struct transaction *transaction, struct place *place, const struct bundle_object *object,
                 struct error *err);
/* Like stage_object(), unless its directory has lost `stamp` by the time of the rename. */
int stage_cert(struct transaction *transaction, struct place *place, const struct bundle_object *object,
               const struct digest *stamp, struct error *err);
/* A directory that is not there yet, and appears complete or not at all. */
int stage_tree(struct transaction *transaction, struct place *place, const char *name,
               const struct bundle_objects *objects, const struct bundle_files *files, struct error *err);
/* Takes a file or a directory away, if it is there. */
int stage_removal(struct transaction *transaction, struct place *place, const char *name, struct error *err);
