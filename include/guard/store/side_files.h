/*
 * Side files on disk: the files themselves, the list `<pod>.files` among the records, and our copies of their
 * contents beside it. A content may be secret, and no message has any of it.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"
#include "guard/store/store.h"

#define SIDE_FILES_SUFFIX ".files"

/*
 * Reads what `--file HOST_PATH=SOURCE` names, and appends it under its host path, with links resolved. A
 * mistake is FAILURE_INPUT.
 */
int side_file_load(const struct layout *layout, const char *argument, struct bundle_files *files,
                   struct error *err);
/* Whether any of these files is missing on the host, or has other content there. */
int side_files_differ(const struct bundle_files *files, bool *differ, struct error *err);

/* Adds to the snapshot the pod's list, and what is on the host at its paths and those of `wished`, if any. */
int side_files_read(const struct store *store, const struct bundle_files *wished, struct snapshot *snapshot,
                    struct error *err);
/* The name of our copy of a content, in the directory of records. The caller frees it. */
char *side_file_copy_name(const char *pod, const struct digest *digest);
/* Fails if the copy is missing or has changed. */
int side_file_read_copy(const struct store *store, const char *pod, const struct digest *digest,
                        struct buffer *text, struct error *err);

/* Under the locks: replaces the list durably, and removes the copies that it does not refer to. */
int side_files_write(struct store *store, const char *pod, const struct side_files *files,
                     struct strings *warnings, struct error *err);
/* Under the locks: forgets what only other revisions than these needed. */
int side_files_prune(struct store *store, const char *pod, const struct revisions *kept,
                     struct strings *warnings, struct error *err);
