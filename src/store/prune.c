/* Carries out the plan of `prune`. */
#include "guard/store/prune.h"

#include "guard/store/failure_file.h"
#include "guard/store/history_file.h"
#include "guard/store/records.h"
#include "guard/store/side_files.h"
#include "leftovers.h"
#include "scratch.h"

/*
 * Even a rename needs room if the directory has to grow. Then the revision is deleted where it is. Its
 * manifest goes first, and durably, so that no program can take what a crash leaves for a whole revision.
 */
static int remove_in_place(const struct store *store, const struct snapshot *snapshot, const char *name,
                           struct strings *warnings, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};

	if (dir_open_at(&store->resources, name, DIR_IF_EXISTS, &dir, err) < 0)
		return -1;
	if (dir_remove(&dir, snapshot->manifest_name, err) < 0)
		return -1;
	if (dir_sync(&dir, err) < 0)
		return -1;
	return dir_discard(&store->resources, name, warnings, err);
}

/*
 * The directory loses its name by one rename, which is durable before anything in it is deleted. So a
 * revision is never there in part, and what a crash leaves is a leftover for the next run to sweep away.
 */
static int remove_revision(struct store *store, const struct snapshot *snapshot, const char *name,
                           struct strings *warnings, struct error *err)
{
	const struct dir *resources = &store->resources;
	AUTO_FREE char *stem = scratch_stem(snapshot->name);
	AUTO_FREE char *wanted = xformat("%s~%s", stem, strrchr(name, '-') + 1);
	AUTO_FREE char *doomed = scratch_name(resources, wanted);

	if (dir_rename(resources, name, resources, doomed, 0, err) < 0) {
		if (store_has_room(store, 0))
			return -1;
		return remove_in_place(store, snapshot, name, warnings, err);
	}
	if (dir_sync(resources, err) < 0)
		return -1;
	return dir_discard(resources, doomed, warnings, err);
}

/* The record follows the directories. An entry that outlives its directory is passed over, and harms nothing.
 */
static int forget_removed(struct store *store, const struct snapshot *snapshot, struct pruning *pruning,
                          struct error *err)
{
	AUTO(record_clear) struct record record = record_copy(&snapshot->record);
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(revisions_clear) struct revisions kept = {0};

	ARRAY_FOREACH (each, *pruning)
		if (each->kept_because)
			ARRAY_APPEND(kept, each->revision);
	if (side_files_prune(store, snapshot->name, &kept, &pruning->warnings, err) < 0)
		strings_add(&pruning->warnings, err->message);
	if (failure_files_prune(store, snapshot->name, &kept, &pruning->warnings, err) < 0)
		return -1;
	if (history_file_prune(store, snapshot->name, &kept, &pruning->warnings, err) < 0)
		return -1;

	history_forget_removed(snapshot, &kept, &record);
	if (record.revisions.count == snapshot->record.revisions.count)
		return 0;

	record_trim(&record);
	if (records_write(store, snapshot->name, &record, RECORDS_USUAL, err) == 0)
		return dir_sync(&store->records, err);

	record_format(&record, &text);
	if (store_has_room(store, text.size))
		return -1;
	ARRAY_APPEND(pruning->warnings,
	             xformat("the record still lists the removed revisions: %s", err->message));
	return 0;
}

int prune_revisions(struct store *store, const struct snapshot *snapshot, const struct retention *retention,
                    bool dry_run, struct pruning *pruning, struct error *err)
{
	plan_pruning(snapshot, retention, pruning);
	if (!dry_run)
		leftovers_sweep(store, snapshot->name, &pruning->warnings);

	ARRAY_FOREACH (each, *pruning) {
		if (each->kept_because)
			continue;

		AUTO_FREE char *name = revision_dir_name(snapshot->name, each->revision);
		each->kept_because = dir_why_pinned(&store->resources, name);
		if (each->kept_because) {
			ARRAY_APPEND(pruning->warnings,
			             xformat("%s/%s is %s, and is left in place", store->resources.path, name,
			                     each->kept_because));
			continue;
		}
		if (!dry_run && remove_revision(store, snapshot, name, &pruning->warnings, err) < 0)
			return -1;
	}
	if (dry_run)
		return 0;
	return forget_removed(store, snapshot, pruning, err);
}
