/*
 * Makes a revision live. After a crash or an error at any point, the live manifest is the old or the new one,
 * its revision's directory is complete, and a rerun finishes. `pod` must have been read under the lock.
 */
#pragma once

#include "guard/store/snapshot.h"
#include "guard/store/transaction.h"

#define SAVED_SUFFIX ".saved"

/* Set the first group and zero the rest. */
struct commit {
	bool dry_run;
	bool mirror_known; /* see struct cutover */
	char mirror_hash[65];

	struct version version; /* what is live afterwards */
	struct changes changes;
	bool changed;            /* anything but our records */
	char *saved_path;        /* where someone else's manifest was kept, if one was replaced */
	struct strings warnings; /* to report once the locks are released, even if the commit failed */
};

void commit_clear(struct commit *commit);

/* `cert_dir` may be NULL. */
int commit_revision(struct store *store, struct snapshot *pod, int64_t revision, const struct bundle *bundle,
                    const char *cert_dir, struct commit *commit, struct error *err);
/* Numbers the revision itself. */
int commit_plain(struct store *store, struct snapshot *pod, const struct bundle *bundle,
                 struct commit *commit, struct error *err);
/* To `revision` or, for NO_REVISION, to the usual target. Refuses one that is damaged. */
int commit_rollback(struct store *store, struct snapshot *pod, int64_t revision, struct commit *commit,
                    struct error *err);
/* Records that the live manifest is ready. */
int commit_confirmation(struct store *store, struct snapshot *pod, struct error *err);

/* The last step of all three, for their own files. */
struct handover {
	const struct buffer *text;
	const struct manifest *manifest;
	const struct bundle_files *secondary_manifests; /* or NULL */
	bool rollback, returning;
};

int commit_activate(struct transaction *transaction, struct snapshot *pod, const struct handover *handover,
                    struct commit *commit, struct error *err);
/* Records the checksums of a revision that someone else wrote, and sets `version` unless it has no manifest.
 */
int commit_adopt(const struct store *store, struct snapshot *pod, int64_t revision, struct version *version,
                 struct error *err);
