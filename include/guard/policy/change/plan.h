/*
 * Turns a snapshot and a request into the steps that fulfil it. store/ carries them out. A dry run goes
 * through the same steps, and only lists the files that they would change.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/component.h"
#include "guard/model/layout.h"
#include "guard/model/snapshot.h"
#include "guard/policy/change/retention.h"
#include "guard/policy/change/side_plan.h"

/* In place of a number to go back to: the last revision that was confirmed ready. */
#define LAST_GOOD_REVISION INT64_C(-2)

enum plan_kind {
	PLAN_INSTALL_REVISION, /* an operator's, which has a number */
	PLAN_INSTALL_MANIFEST, /* a plain manifest, which we number */
	PLAN_ROLL_BACK,
};

enum plan_purpose {
	PLAN_TO_CHANGE,
	/* These two install the bytes that are live. A baseline leaves even the file's mode alone. */
	PLAN_TO_ADOPT,
	PLAN_TO_TAKE_BASELINE,
	/* It installs the manifest that was live last, which keeps its number. */
	PLAN_TO_START,
	/* These two are removals that an admin has asked for. They leave the side files. */
	PLAN_TO_STOP,
	PLAN_TO_REMOVE,
};

/* What a plan cannot tell from the disk alone. */
struct plan_terms {
	enum plan_purpose purpose;
	/* The plain manifest only restarts the pod, so a rollback should pass over it. */
	bool is_restart;
	/* The rollback target can read all that etcd holds, so its encryption keys go back with it. */
	bool keys_go_back;
	/* The live manifest is broken, so a rollback from the new one should pass over it, to this revision.
	 */
	bool replaces_broken;
	int64_t last_working;
	/* A rollback goes below this release only if that is allowed, or the revision is named by its number.
	 */
	struct release floor;
	bool allows_downgrade;
};

struct plan_request {
	enum plan_kind kind;
	/* The revision to install or to go back to. NO_REVISION leaves the choice to the plan. */
	int64_t revision;
	/* What to install. */
	const struct bundle *bundle;
	/* Where the bundle's certs go, or NULL. */
	const char *cert_dir;
	/* The new content of some side files, or NULL; and who owns one that is new. */
	const struct bundle_files *side_files;
	uid_t owner;
	gid_t group;
	struct plan_terms terms;
	/* As in struct successor. */
	const char *replaced_hash;
	/* The wall clock. */
	msec_t now;
	/* For suggested commands. */
	const struct layout *layout;
};

/* A plan has its steps in this order. */
enum plan_step_kind {
	/* Keep `text`, a manifest that is about to lose its only copy, beside the records. */
	PLAN_SAVE_MANIFEST,
	/* Make the directory of `revision` hold the manifest `text`, and the `bundle` if there is one. */
	PLAN_WRITE_REVISION,
	/* Put the certs of `bundle` in the cert directory. */
	PLAN_WRITE_CERTS,
	/* Write the record that says what is about to go live. */
	PLAN_RECORD_INTENT,
	/* Store the copies that the side files' plan names, and then their list as it is meanwhile. */
	PLAN_LIST_SIDE_FILES,
	/* Write the side files that change. */
	PLAN_WRITE_SIDE_FILES,
	/* Put the secondary manifests of `bundle` in the manifest directory. */
	PLAN_START_SECONDARIES,
	/* Likewise, but only those that are there. */
	PLAN_MEND_SECONDARIES,
	/* Make `text` the live manifest. */
	PLAN_ACTIVATE,
	/* Remove the side files that the new manifest does without. */
	PLAN_REMOVE_SIDE_FILES,
	/* Store their list as it is afterwards. */
	PLAN_SETTLE_SIDE_FILES,
	/* Write the record that says that it went live. */
	PLAN_RECORD_OUTCOME,
};

/* It borrows from the snapshot and from the request. */
struct plan_step {
	enum plan_step_kind kind;
	int64_t revision;
	const struct buffer *text;
	const struct bundle *bundle;
};

/* Zero is empty. */
struct plan {
	ARRAY(struct plan_step) steps;
	/* What is live afterwards. */
	struct version version;
	/* The plan is news even if it changes no file: it finishes an interrupted one, or renumbers the
	 * manifest. */
	bool changes_history;
	/* The revision in which the replaced manifest is kept, as none held it. NO_REVISION if there is none.
	 */
	int64_t saved_as;
	/* The record for each of the two steps that write it. */
	struct record intent, outcome;
	/* The revisions that the startup monitor has fallen back from. They are stored with the intent. */
	struct revisions failed;
	struct side_plan side;
	struct strings warnings;
};

/* Appends the revisions that must have been examined, if they are on disk, before plan_make() is called. */
void plan_needs(const struct snapshot *snapshot, const struct plan_request *request,
                struct revisions *revisions);
/* Fills an empty plan. Fails, with advice, if the request cannot or must not be fulfilled. */
int plan_make(const struct snapshot *snapshot, const struct plan_request *request, struct plan *plan,
              struct error *err);
bool plan_has_step(const struct plan *plan, enum plan_step_kind kind);
void plan_clear(struct plan *plan);

struct pruned_revision {
	int64_t revision;
	/* NULL if it goes. */
	const char *kept_because;
};

/* The plan of `prune`: what becomes of each revision on disk. Zero is empty. */
struct pruning {
	struct pruned_revision *items;
	size_t count;
	/* What the store could not remove. Report them once the locks are released. */
	struct strings warnings;
};

/* Fills an empty pruning. What the history needs stays, whatever the flags say. */
void plan_pruning(const struct snapshot *snapshot, const struct retention *retention,
                  struct pruning *pruning);
void pruning_clear(struct pruning *pruning);
