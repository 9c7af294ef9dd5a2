/*
 * Side files on disk: the files themselves, the list `<pod>.files` among the records, and our copies of their
 * contents beside it. A content may be secret, and no message has any of it.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"
#include "guard/store/revision.h"

#define SIDE_FILES_SUFFIX ".files"

/* What holds for the directory of a side file that is new. */
enum side_directory {
	SIDE_DIRECTORY_MUST_EXIST,
	/* The commit creates it, if need be. */
	SIDE_DIRECTORY_IS_CREATED,
};

/*
 * Reads what `--file HOST_PATH=SOURCE` names, and appends it under its host path, with links resolved. A
 * mistake is FAILURE_INPUT. Its `mode` is zero, unless SOURCE is the host file itself.
 */
int side_file_load(const struct layout *layout, const char *argument, enum side_directory directory,
                   struct bundle_files *files, struct error *err);

/* What a file from side_file_load() would mean to the pod. Anything but SIDE_FILE_SAME needs a restart. */
enum side_file_news {
	SIDE_FILE_SAME,
	/* The host has other content, or no such file. */
	SIDE_FILE_DIFFERS,
	/* The host has this content already, but the live revision was installed with another. */
	SIDE_FILE_EDITED,
	/* It is its own source and new to us. It may have been edited, and then a rollback cannot undo that.
	 */
	SIDE_FILE_UNTRACKED,
};

int side_file_compare(const struct store *store, const struct snapshot *snapshot,
                      const struct bundle_file *file, enum side_file_news *news, struct error *err);
/* Appends the pod's side files that are missing, or not as we left them for `revision`. */
void side_files_inspect(const struct store *store, const char *pod, int64_t revision,
                        struct findings *findings);
/*
 * Appends the side files that a rollback to `revision` would change if keys went back too, named by their
 * host paths and with the content that they would get. One that it would remove has a `mode` of zero. Any
 * other path stays as it is on the host. This changes nothing and needs no lock.
 */
int side_files_after_rollback(const struct store *store, const char *pod, int64_t revision,
                              struct bundle_files *files, struct error *err);

/* Adds to the snapshot the pod's list, and what is on the host at its paths and those of `requested`, if any.
 */
int side_files_read(const struct store *store, const struct bundle_files *requested,
                    struct snapshot *snapshot, struct error *err);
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
