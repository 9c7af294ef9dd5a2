/*
 * Changes to the disk, all staged and synced before the first is renamed into place. Renames happen in the
 * order of staging, each durable before those of the next place begin. store/stage.h adds the changes.
 */
#pragma once

#include "guard/store/cert_stamp.h"
#include "guard/store/store.h"

enum file_change_kind {
	FILE_CHANGE_ADD,
	FILE_CHANGE_REPLACE,
	FILE_CHANGE_REMOVE
};

struct file_change {
	enum file_change_kind kind;
	char *path;
};

/* Zero is empty. */
struct file_changes {
	struct file_change *items;
	size_t count;
};

void file_changes_clear(struct file_changes *changes);

/* A rename cannot leave its mount, so each kind of place has staging of its own. */
enum staging {
	STAGE_IN_RECORDS,
	STAGE_IN_CERTS,
	STAGE_ALONGSIDE
};

/* A directory that a transaction writes into. It need not exist yet. */
struct place {
	char *path;
	struct dir dir;
	enum staging staging;
};

enum move_kind {
	MOVE_REPLACE,
	MOVE_EXCHANGE,
	MOVE_AWAY
};

/* One rename, between `staged` in `stage` and `name` in `place`. */
struct move {
	enum move_kind kind;
	struct place *place;
	char *name;
	const struct dir *stage;
	char *staged;
	/* For a cert: it is moved only over a directory that still has this stamp. */
	struct digest replaces;
};

/* It must stay in place once it has a move. */
struct transaction {
	struct store *store;
	const char *pod;
	bool dry_run;
	/* What is added, replaced and removed. */
	struct file_changes changes;
	struct strings *warnings;
	/* None of the first `timed_moves` is made after this time on the boot clock. */
	msec_t not_after;
	size_t timed_moves;
	bool was_too_late;

	ARRAY(struct place *) places;
	ARRAY(struct move) moves;
	struct dir staging, cert_staging_parent, cert_staging;
};

/* Removes what interrupted runs have left behind. The store must be locked, unless this is a dry run. */
struct transaction transaction_begin(struct store *store, const char *pod, bool dry_run,
                                     struct strings *warnings);
/* Opens `parent`, or `name` within it. The transaction owns the place, and syncs it. NULL on failure. */
struct place *transaction_place(struct transaction *transaction, const char *parent, const char *name,
                                enum staging staging, struct error *err);
/* Adds a move, and chooses where its content is staged. NULL on failure. */
struct move *transaction_add_move(struct transaction *transaction, enum move_kind kind, struct place *place,
                                  const char *name, struct error *err);
/* Takes back the newest move, and removes what was staged for it as far as it can. */
void transaction_drop_move(struct transaction *transaction);
/* Says that a cert is not written, as someone else has written it since our fetch. */
void transaction_warn_of_newer_cert(struct transaction *transaction, const struct place *place,
                                    const char *name);
/* Syncs what is staged, and makes the moves. */
int transaction_commit(struct transaction *transaction, struct error *err);
/* Removes all that was staged or displaced. */
int transaction_tidy(struct transaction *transaction, struct error *err);
/* Also tidies, as far as it can. */
void transaction_clear(struct transaction *transaction);
