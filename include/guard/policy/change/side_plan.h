/* Decides what a commit does to the side files. policy/change/plan puts it among its steps. */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"

struct side_request {
	/* The revision that goes live, or NO_REVISION if the pod is removed. */
	int64_t revision;
	/* It goes live as it once was, rather than with the files as they are now. */
	bool is_rollback;
	/* The caller has found that an EncryptionConfiguration may go back with the rest. */
	bool keys_go_back;
	/* The new content of some files, by their paths. It may be NULL. */
	const struct bundle_files *files;
	/* A revision that the commit makes of the live manifest, or NO_REVISION. */
	int64_t saved_as;
	/* Who owns a file that is new. */
	uid_t owner;
	gid_t group;
};

/* It borrows from the snapshot and from the request. */
struct side_change {
	const char *path;
	/* If it does not exist, the file is removed. */
	struct file_state state;
	/* The content, or NULL if it is to be read from our copy. */
	const struct buffer *text;
	/* The content that is there now, if it must be saved: no revision has it, or it has keys. */
	const struct buffer *to_save;
	bool saves_keys;
	/* For a change that is withheld: the pod for whose sake, or NULL if it is for the file's keys. */
	const char *held_by;
};

/* Zero is empty. */
struct side_plan {
	/* The contents of which we must have a copy before any file is changed. */
	ARRAY(const struct buffer *) copies;
	ARRAY(struct side_change) changes;
	/* What would go back, were it not an EncryptionConfiguration, or another pod's too. */
	ARRAY(struct side_change) withheld;
	/* The list of side files while they are being changed, and afterwards. */
	struct side_files intent, outcome;
};

/* Fills an empty plan. A file that cannot be read fails an install that names it, and is a warning otherwise.
 */
int side_plan_make(const struct snapshot *snapshot, const struct side_request *request,
                   struct side_plan *plan, struct strings *warnings, struct error *err);
void side_plan_clear(struct side_plan *plan);

/* Whether an install of these files, or of NULL, would leave every side file as that revision has it. */
bool side_plan_repeats(const struct snapshot *snapshot, int64_t revision, const struct bundle_files *files);

/*
 * The rollback that fits the side files to the live manifest, after a commit has stopped between the two. It
 * is NO_REVISION if none has, or if the manifest was edited since, as it may then need the files as they are.
 */
int64_t side_plan_undo_target(const struct snapshot *snapshot);

/* Drops what the list says of any revision but these. */
void side_files_keep_only(struct side_files *files, const struct revisions *revisions);
