/*
 * Changes to the disk, all staged and synced before the first is renamed into place. What is already as it
 * should be is left alone. Renames happen in the order of staging, each durable before the next kind begins.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/store/store.h"

enum change_kind {
	CHANGE_ADD,
	CHANGE_REPLACE,
	CHANGE_REMOVE
};

struct change {
	enum change_kind kind;
	char *path;
};

struct changes {
	struct change *items;
	size_t count;
};

void changes_clear(struct changes *changes);

enum staging {
	STAGE_IN_RECORDS,
	STAGE_IN_CERTS,
	STAGE_ALONGSIDE
};
enum move_kind {
	MOVE_REPLACE,
	MOVE_EXCHANGE,
	MOVE_AWAY
};

/* A directory that a transaction writes into. It need not exist yet. */
struct place {
	char *path;
	struct dir dir;
	enum staging staging;
};

/* Set the first four members and zero the rest. */
struct transaction {
	struct store *store; /* locked, unless this is a dry run */
	const char *pod;
	bool dry_run;
	struct changes *changes; /* receives what is added, replaced and removed */

	ARRAY(struct place *) places;
	ARRAY(struct move) moves;
	struct dir staging, cert_staging_parent, cert_staging;
};

/* Removes what an interrupted run has left behind. */
int transaction_begin(struct transaction *transaction, struct error *err);
/* Opens `parent`, or `name` within it. The transaction owns the place, and syncs it. */
struct place *transaction_place(struct transaction *transaction, const char *parent, const char *name,
                                enum staging staging, struct error *err);

/* A `quiet` file is bookkeeping, and is not listed among the changes. */
int transaction_put_file(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                         bool quiet, struct error *err);
/* Replaces the object's directory whole or, if the object is absent, removes it. */
int transaction_put_object(struct transaction *transaction, struct place *place,
                           const struct bundle_object *object, struct error *err);
/* A directory that is not there yet, and appears complete or not at all. */
int transaction_put_tree(struct transaction *transaction, struct place *place, const char *name,
                         const struct bundle_objects *objects, const struct bundle_files *files,
                         struct error *err);
int transaction_remove(struct transaction *transaction, struct place *place, const char *name,
                       struct error *err);

int transaction_commit(struct transaction *transaction, struct error *err);
/* Removes all that was staged or displaced. */
int transaction_tidy(struct transaction *transaction, struct error *err);
/* Also tidies, as far as it can. */
void transaction_clear(struct transaction *transaction);

/* The rest is for the transaction's own files. */
struct move {
	enum move_kind kind;
	struct place *place;
	char *name;
	const struct dir *stage;
	char *staged;
};

/* Adds a move, and chooses where its content is staged. Returns NULL on failure. */
struct move *transaction_add_move(struct transaction *transaction, enum move_kind kind, struct place *place,
                                  const char *name, struct error *err);
