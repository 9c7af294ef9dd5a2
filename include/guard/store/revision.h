/* Reads one revision's directory, and compares it with our record. Changes nothing. */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"
#include "guard/store/store.h"

struct finding {
	char *path, *problem;
	/* Content is missing or changed, as opposed to a stray file or a mode. */
	bool harmful;
};

/* Zero is empty. */
struct findings {
	struct finding *items;
	size_t count;
};

void findings_add(struct findings *findings, const char *dir, const char *name, const char *problem,
                  bool harmful);
/* NULL if none is harmful. */
const struct finding *findings_first_harmful(const struct findings *findings);
void findings_clear(struct findings *findings);

/* Leaves `dir` zero if the revision has no directory. */
int revision_open(const struct store *store, const char *pod, int64_t revision, struct dir *dir,
                  struct error *err);
/* Reads a revision's copy of the main manifest. A link, or a file too large to be a manifest, is no copy. */
enum lookup revision_read_manifest(const struct store *store, const struct snapshot *snapshot,
                                   int64_t revision, struct buffer *text, struct error *err);
/* Appends how the directory differs from our record. With no record, only its manifest can be judged. */
int inspect_revision(const struct store *store, const struct snapshot *snapshot, int64_t revision,
                     struct findings *findings, struct error *err);
/* Adds the revision to those that the snapshot has examined, if it is on disk. Only a signal fails: any other
 * error counts as damage. */
int revision_examine(const struct store *store, struct snapshot *snapshot, int64_t revision,
                     struct error *err);
/* Appends the revision's copy of each of the `wanted` files that it has, and that can be read. */
void revision_read_copies(const struct store *store, const char *pod, int64_t revision,
                          const struct bundle_files *wanted, struct bundle_files *copies);
