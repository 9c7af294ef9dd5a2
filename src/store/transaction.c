/* The order of syncs and renames that makes a change survive a crash. stage.c decides what changes. */
#include "guard/store/transaction.h"

#include <stdio.h>

#include "leftovers.h"
#include "scratch.h"

/* Beside it, the Go installer and our first release empty "installer", and the cert syncer "cert-sync". */
#define CERT_STAGING "installer-guard"
/* Each needs a write by the cert syncer between two of our renames. */
#define MOST_EXCHANGES_BACK 5

void file_changes_clear(struct file_changes *changes)
{
	ARRAY_FOREACH (change, *changes)
		free(change->path);
	ARRAY_CLEAR(*changes);
}

struct transaction transaction_begin(struct store *store, const char *pod, bool dry_run,
                                     struct strings *warnings)
{
	if (!dry_run)
		leftovers_sweep(store, pod, warnings);
	return (struct transaction){.store = store, .pod = pod, .dry_run = dry_run, .warnings = warnings};
}

static int open_cert_staging_parent(struct transaction *transaction, const char *cert_dir, enum dir_mode mode,
                                    struct error *err)
{
	AUTO_FREE char *path = xformat("%s/" STAGING, cert_dir);

	if (transaction->cert_staging_parent.path)
		return 0;
	if (dir_open(path, mode, &transaction->cert_staging_parent, err) < 0)
		return -1;
	scratch_sweep(&transaction->cert_staging_parent, CERT_STAGING, transaction->warnings);
	return 0;
}

struct place *transaction_place(struct transaction *transaction, const char *parent, const char *name,
                                enum staging staging, struct error *err)
{
	AUTO(dir_close) struct dir outer = {0};
	struct place *place = xcalloc(1, sizeof *place);

	ARRAY_APPEND(transaction->places, place);
	place->staging = staging;
	if (dir_open(parent, DIR_IF_EXISTS, &outer, err) < 0)
		return NULL;
	if (name) {
		place->path = xformat("%s/%s", parent, name);
		if (dir_open_at(&outer, name, DIR_IF_EXISTS, &place->dir, err) < 0)
			return NULL;
	} else {
		place->path = xstrdup(parent);
		place->dir = TAKE(outer);
	}
	if (transaction->dry_run)
		return place;

	if (dir_sync_if_new(&place->dir, err) < 0)
		return NULL;
	if (staging == STAGE_IN_CERTS &&
	    open_cert_staging_parent(transaction, parent, DIR_IF_EXISTS, err) < 0)
		return NULL;
	return place;
}

static int need_place(struct place *place, struct error *err)
{
	if (place->dir.path)
		return 0;
	return dir_open(place->path, DIR_CREATE, &place->dir, err);
}

static const struct dir *need_staging(const struct dir *parent, const char *stem, struct dir *staging,
                                      struct error *err)
{
	if (staging->path)
		return staging;

	AUTO_FREE char *name = scratch_name(parent, stem);
	if (dir_make(parent, name, staging, err) < 0)
		return NULL;
	return staging;
}

static const struct dir *open_stage(struct transaction *transaction, struct place *place, struct error *err)
{
	struct store *store = transaction->store;

	if (place->staging == STAGE_ALONGSIDE) {
		if (need_place(place, err) < 0)
			return NULL;
		return &place->dir;
	}
	if (place->staging == STAGE_IN_RECORDS) {
		if (store_need_records(store, err) < 0)
			return NULL;
		return need_staging(&store->records, STAGING, &transaction->staging, err);
	}

	AUTO_FREE char *cert_dir =
	        xformat("%.*s", (int)(strrchr(place->path, '/') - place->path), place->path);
	if (open_cert_staging_parent(transaction, cert_dir, DIR_CREATE, err) < 0)
		return NULL;
	return need_staging(&transaction->cert_staging_parent, CERT_STAGING, &transaction->cert_staging, err);
}

struct move *transaction_add_move(struct transaction *transaction, enum move_kind kind, struct place *place,
                                  const char *name, struct error *err)
{
	struct move move = {.kind = kind, .place = place, .stage = open_stage(transaction, place, err)};

	if (!move.stage)
		return NULL;
	if (place->staging == STAGE_ALONGSIDE) {
		AUTO_FREE char *stem = scratch_stem(transaction->pod);
		AUTO_FREE char *wanted = xformat("%s~%zu", stem, transaction->moves.count);

		move.staged = scratch_name(move.stage, wanted);
	} else {
		move.staged = xformat("%zu", transaction->moves.count);
	}
	move.name = xstrdup(name);
	ARRAY_APPEND(transaction->moves, move);
	return &transaction->moves.items[transaction->moves.count - 1];
}

void transaction_drop_move(struct transaction *transaction)
{
	struct move *move = &transaction->moves.items[--transaction->moves.count];

	dir_remove(move->stage, move->staged, &(struct error){0});
	free(move->name);
	free(move->staged);
}

static int apply(const struct move *move, struct error *err)
{
	const struct dir *dir = &move->place->dir;

	if (move->kind == MOVE_AWAY)
		return dir_rename(dir, move->name, move->stage, move->staged, 0, err);
	if (move->kind == MOVE_EXCHANGE)
		return dir_rename(move->stage, move->staged, dir, move->name, RENAME_EXCHANGE, err);
	return dir_rename(move->stage, move->staged, dir, move->name, 0, err);
}

/* Takes the cert out of the changes, as it was not moved after all. */
static void note_overtaken(struct transaction *transaction, const struct move *move)
{
	AUTO_FREE char *path = xformat("%s/%s", move->place->path, move->name);
	struct file_changes *changes = &transaction->changes;
	size_t kept = 0;

	ARRAY_FOREACH (change, *changes) {
		const char *rest = after_prefix(change->path, path);

		if (rest && (*rest == '\0' || *rest == '/'))
			free(change->path);
		else
			changes->items[kept++] = *change;
	}
	changes->count = kept;
	transaction_warn_of_newer_cert(transaction, move->place, move->name);
}

void transaction_warn_of_newer_cert(struct transaction *transaction, const struct place *place,
                                    const char *name)
{
	AUTO_FREE char *warning =
	        xformat("%s/%s has changed since we fetched it, and is left as the cert syncer has it",
	                place->path, name);

	strings_add_once(transaction->warnings, warning);
}

/*
 * No rename is conditional, and the cert syncer takes no lock. So we look just before ours, and then at what
 * it has displaced. If that is not what we looked at, it is newer and goes back, by an exchange that is
 * checked in the same way.
 */
static int apply_to_cert(struct transaction *transaction, const struct move *move, struct error *err)
{
	const struct dir *dir = &move->place->dir;
	struct digest expected = move->replaces;

	for (int round = 0; round <= MOST_EXCHANGES_BACK; round++) {
		const struct digest incoming = cert_stamp_of(move->stage, move->staged);

		if (!cert_has_stamp(dir, move->name, &expected))
			break;
		if (apply(move, err) < 0) {
			if (cert_has_stamp(dir, move->name, &expected))
				return -1;
			break;
		}
		if (move->kind != MOVE_EXCHANGE || cert_has_stamp(move->stage, move->staged, &expected)) {
			if (round == 0)
				return 0;
			break;
		}
		expected = incoming;
	}
	note_overtaken(transaction, move);
	return 0;
}

/*
 * A file system may make a rename durable before the content that it names, and two renames in either order.
 * So:
 *
 * 1. All that is staged is synced. No name can then lead to a file that is not whole.
 * 2. Every place is synced, even one that we leave alone. What looks right there may come from a run that was
 *    killed between a rename and its sync, and the renames that follow rely on it.
 * 3. A place is synced after its renames, and before those of the next. In the manifest directory that is
 * after each one, as the order of the manifests matters too.
 *
 * What was displaced is deleted only afterwards, so a power cut cannot bring it back in part.
 */
int transaction_commit(struct transaction *transaction, struct error *err)
{
	if (transaction->moves.count == 0)
		return 0;

	ARRAY_FOREACH (move, transaction->moves) {
		if (need_place(move->place, err) < 0)
			return -1;
		if (move->kind != MOVE_AWAY && dir_sync_tree(move->stage, move->staged, err) < 0)
			return -1;
	}

	ARRAY_FOREACH (place, transaction->places)
		if (dir_sync(&(*place)->dir, err) < 0)
			return -1;

	for (size_t i = 0; i < transaction->moves.count; i++) {
		const struct move *move = &transaction->moves.items[i];
		bool more_follow = i + 1 < transaction->moves.count && move[1].place == move->place;

		transaction->was_too_late =
		        i < transaction->timed_moves && boottime_now() >= transaction->not_after;
		if (transaction->was_too_late)
			return fail(err, FAILURE_GENERAL, "the time for the commit ran out");
		if (move->place->staging == STAGE_IN_CERTS) {
			if (apply_to_cert(transaction, move, err) < 0)
				return -1;
		} else if (apply(move, err) < 0) {
			return -1;
		}
		if (more_follow && move->place->staging != STAGE_ALONGSIDE)
			continue;
		if (dir_sync(&move->place->dir, err) < 0)
			return -1;
	}
	return 0;
}

static int discard_staging(const struct dir *parent, struct dir *staging, struct strings *warnings,
                           struct error *err)
{
	if (!staging->path)
		return 0;

	AUTO_FREE char *name = xstrdup(basename(staging->path));
	dir_close(staging);
	return dir_discard(parent, name, warnings, err);
}

int transaction_tidy(struct transaction *transaction, struct error *err)
{
	struct strings *warnings = transaction->warnings;
	int result = 0;

	ARRAY_FOREACH (move, transaction->moves) {
		if (move->place->staging == STAGE_ALONGSIDE &&
		    dir_discard(move->stage, move->staged, warnings, err) < 0)
			result = -1;
		free(move->name);
		free(move->staged);
	}
	ARRAY_CLEAR(transaction->moves);
	if (discard_staging(&transaction->store->records, &transaction->staging, warnings, err) < 0)
		result = -1;
	if (discard_staging(&transaction->cert_staging_parent, &transaction->cert_staging, warnings, err) < 0)
		result = -1;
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
	file_changes_clear(&transaction->changes);
}
