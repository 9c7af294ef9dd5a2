/* The order of syncs and renames that makes a change survive a crash. stage.c decides what changes. */
#include "guard/store/transaction.h"

#include <fcntl.h>
#include <unistd.h>

#define STAGING "staging"
#define CERT_STAGING "installer" /* the rest of the cert directory's staging belongs to the cert syncer */

void changes_clear(struct changes *changes)
{
	ARRAY_FOREACH (change, *changes)
		free(change->path);
	ARRAY_CLEAR(*changes);
}

/* Dot-named, so that neither the kubelet nor the Go pruner looks at it. */
static char *temporary_prefix(const struct transaction *transaction)
{
	return xformat(".installer-guard.%s~", transaction->pod);
}

static int remove_temporaries(const struct transaction *transaction, const struct dir *dir, struct error *err)
{
	AUTO_FREE char *prefix = temporary_prefix(transaction);
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	/* Synced first, or a pruned revision could get its name back, half deleted, after a power cut. */
	ARRAY_FOREACH (name, names)
		if (after_prefix(*name, prefix) &&
		    (dir_sync(dir, err) < 0 || dir_remove(dir, *name, err) < 0))
			return -1;
	return 0;
}

int transaction_begin(struct transaction *transaction, struct error *err)
{
	const struct store *store = transaction->store;

	if (transaction->dry_run)
		return 0;
	if (dir_remove(&store->records, STAGING, err) < 0 ||
	    remove_temporaries(transaction, &store->resources, err) < 0)
		return -1;
	return remove_temporaries(transaction, &store->manifests, err);
}

static int clear_cert_staging(struct transaction *transaction, const char *cert_dir, enum dir_mode mode,
                              struct error *err)
{
	AUTO_FREE char *path = xformat("%s/" STAGING, cert_dir);

	dir_close(&transaction->cert_staging_parent);
	if (dir_open(path, mode, &transaction->cert_staging_parent, err) < 0)
		return -1;
	return dir_remove(&transaction->cert_staging_parent, CERT_STAGING, err);
}

struct place *transaction_place(struct transaction *transaction, const char *parent, const char *name,
                                enum staging staging, struct error *err)
{
	AUTO(dir_close) struct dir outer = {0};
	struct place *place = xcalloc(1, sizeof *place);

	ARRAY_APPEND(transaction->places, place);
	place->staging = staging;
	place->path = name ? xformat("%s/%s", parent, name) : xstrdup(parent);
	if (dir_open(parent, DIR_IF_EXISTS, name ? &outer : &place->dir, err) < 0 ||
	    (name && dir_open_at(&outer, name, DIR_IF_EXISTS, &place->dir, err) < 0))
		return NULL;
	if (staging == STAGE_IN_CERTS && !transaction->dry_run && !transaction->cert_staging.path &&
	    clear_cert_staging(transaction, parent, DIR_IF_EXISTS, err) < 0)
		return NULL;
	return place;
}

static int need_place(struct place *place, struct error *err)
{
	return place->dir.path ? 0 : dir_open(place->path, DIR_CREATE, &place->dir, err);
}

/* A rename cannot leave its mount, so each kind of place has staging of its own. */
static const struct dir *open_stage(struct transaction *transaction, struct place *place, struct error *err)
{
	struct store *store = transaction->store;

	if (place->staging == STAGE_ALONGSIDE)
		return need_place(place, err) < 0 ? NULL : &place->dir;
	if (place->staging == STAGE_IN_RECORDS) {
		if (!transaction->staging.path &&
		    (store_need_records(store, err) < 0 ||
		     dir_make(&store->records, STAGING, &transaction->staging, err) < 0))
			return NULL;
		return &transaction->staging;
	}

	AUTO_FREE char *cert_dir =
	        xformat("%.*s", (int)(strrchr(place->path, '/') - place->path), place->path);
	if (!transaction->cert_staging.path &&
	    (clear_cert_staging(transaction, cert_dir, DIR_CREATE, err) < 0 ||
	     dir_make(&transaction->cert_staging_parent, CERT_STAGING, &transaction->cert_staging, err) < 0))
		return NULL;
	return &transaction->cert_staging;
}

struct move *transaction_add_move(struct transaction *transaction, enum move_kind kind, struct place *place,
                                  const char *name, struct error *err)
{
	const struct dir *stage = open_stage(transaction, place, err);
	AUTO_FREE char *prefix =
	        place->staging == STAGE_ALONGSIDE ? temporary_prefix(transaction) : xstrdup("");

	if (!stage)
		return NULL;

	char *staged = xformat("%s%zu", prefix, transaction->moves.count);
	ARRAY_APPEND(transaction->moves, (struct move){.kind = kind,
	                                               .place = place,
	                                               .name = xstrdup(name),
	                                               .stage = stage,
	                                               .staged = staged});
	return &transaction->moves.items[transaction->moves.count - 1];
}

static int apply(struct move *move, struct error *err)
{
	const struct dir *dir = &move->place->dir;

	if (move->kind == MOVE_AWAY)
		return dir_rename(dir, move->name, move->stage, move->staged, 0, err);
	return dir_rename(move->stage, move->staged, dir, move->name,
	                  move->kind == MOVE_EXCHANGE ? RENAME_EXCHANGE : 0, err);
}

int transaction_commit(struct transaction *transaction, struct error *err)
{
	if (transaction->moves.count == 0)
		return 0;
	ARRAY_FOREACH (move, transaction->moves)
		if (need_place(move->place, err) < 0 ||
		    (move->kind != MOVE_AWAY && dir_sync_tree(move->stage, move->staged, err) < 0))
			return -1;
	/* What looks right may come from a run that was killed between a rename and its sync. */
	ARRAY_FOREACH (place, transaction->places)
		if (dir_sync(&(*place)->dir, err) < 0)
			return -1;
	ARRAY_FOREACH (move, transaction->moves) {
		bool is_last = move + 1 == transaction->moves.items + transaction->moves.count;

		if (apply(move, err) < 0)
			return -1;
		/* The order of manifests matters, even within their directory. */
		if ((is_last || move[1].place != move->place || move->place->staging == STAGE_ALONGSIDE) &&
		    dir_sync(&move->place->dir, err) < 0)
			return -1;
	}
	return 0;
}

int transaction_tidy(struct transaction *transaction, struct error *err)
{
	bool used_staging = transaction->staging.path, used_cert_staging = transaction->cert_staging.path;
	int result = 0;

	ARRAY_FOREACH (move, transaction->moves) {
		if (move->place->staging == STAGE_ALONGSIDE)
			result |= dir_remove(move->stage, move->staged, err);
		free(move->name);
		free(move->staged);
	}
	ARRAY_CLEAR(transaction->moves);
	dir_close(&transaction->staging);
	dir_close(&transaction->cert_staging);
	if (used_staging)
		result |= dir_remove(&transaction->store->records, STAGING, err);
	if (used_cert_staging)
		result |= dir_remove(&transaction->cert_staging_parent, CERT_STAGING, err);
	return result;
}

void transaction_clear(struct transaction *transaction)
{
	transaction_tidy(transaction, &(struct error){0});
	dir_close(&transaction->cert_staging_parent);
	ARRAY_FOREACH (place, transaction->places) {
		dir_close(&(*place)->dir);
		free((*place)->path);
		free(*place);
	}
	ARRAY_CLEAR(transaction->places);
}
