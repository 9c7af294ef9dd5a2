/*
 * Makes a revision live, by carrying out what policy/change/plan decides. After a crash or an error at any
 * point, the live manifest is the old or the new one, its revision's directory is complete, and a rerun
 * finishes. `snapshot` must have been read under the locks, and afterwards still describes the disk as it
 * was.
 */
#pragma once

#include "guard/model/author.h"
#include "guard/policy/change/plan.h"
#include "guard/store/snapshot.h"
#include "guard/store/transaction.h"

#define SAVED_SUFFIX ".saved"

/* Zero asks for a real commit, with no knowledge of the mirror pod. */
struct commit {
	bool dry_run;
	/* Whether we have looked at the pod that runs now, and its config.hash: see struct cutover. */
	bool mirror_known;
	char mirror_hash[65];
	/* For an install: files on the host that belong to the change, from side_file_load(). It may be NULL.
	 */
	const struct bundle_files *side_files;
	/* For a revision with certs: the stamps from before they were fetched. */
	struct cert_stamps cert_stamps;
	/* What the change has decided about the revisions that the commit leaves behind. */
	struct plan_terms terms;
	/* For the history: who asks, and whether a trial will follow. */
	struct author author;
	bool tried;
	/* Unless it is 0, the commit fails rather than go live after this time on the boot clock. */
	msec_t not_after;

	/* The rest is the result. This is what is live afterwards. */
	struct version version;
	struct file_changes changes;
	/* Anything but our records has changed. */
	bool changed;
	/* It has failed because of `not_after`. */
	bool was_too_late;
	/* Where the replaced manifest was kept, if no revision held it. */
	char *saved_path;
	/* To report once the locks are released, even if the commit failed. */
	struct strings warnings;
};

void commit_clear(struct commit *commit);

/* Installs an operator's revision. `cert_dir` may be NULL. */
int commit_revision(struct store *store, struct snapshot *snapshot, int64_t revision,
                    const struct bundle *bundle, const char *cert_dir, struct commit *commit,
                    struct error *err);
/* Installs a plain manifest, and numbers it. Refuses one that defines another pod than the live one. */
int commit_plain(struct store *store, struct snapshot *snapshot, const struct bundle *bundle,
                 struct commit *commit, struct error *err);
/*
 * Goes to `revision`, which may be LAST_GOOD_REVISION, unless it is damaged; or for NO_REVISION to
 * history_rollback_target(). It needs no room in the resource directory.
 */
int commit_rollback(struct store *store, struct snapshot *snapshot, int64_t revision, struct commit *commit,
                    struct error *err);
/*
 * Takes the live manifest away, if there is one, and puts the side files back as they were before the pod
 * came. Its revisions stay, and `commit->version` has none. It needs no more room than a rollback.
 */
int commit_removal(struct store *store, struct snapshot *snapshot, struct commit *commit, struct error *err);
/* Fits the side files to the live manifest, or to there being none, if a commit was interrupted between the
 * two. */
int commit_undo_interrupted(struct store *store, struct snapshot *snapshot, struct commit *commit,
                            struct error *err);
/* Records that the live manifest is ready, on disk and in the snapshot. */
int commit_confirmation(struct store *store, struct snapshot *snapshot, struct error *err);
