/* The one path by which a manifest goes live, for an install and for a rollback. */
#include "guard/store/commit.h"

#include <inttypes.h>

#include "guard/base/file.h"
#include "guard/store/inspect.h"

void commit_clear(struct commit *commit)
{
	changes_clear(&commit->changes);
	free(TAKE(commit->saved_path));
	strings_clear(&commit->warnings);
}

int commit_adopt(const struct store *store, struct snapshot *pod, int64_t revision, struct version *version,
                 struct error *err)
{
	const struct recorded_revision *known = record_find(&pod->record, revision);
	AUTO(checksums_clear) struct checksums files = {0};

	if (known) {
		*version = known->version;
		return 0;
	}
	if (!revisions_contain(&pod->on_disk, revision))
		return 0;
	if (inspect_checksums(store, pod->name, revision, &files, err) < 0)
		return -1;
	ARRAY_FOREACH (file, files)
		if (streq(file->path, pod->manifest_name)) {
			*version = (struct version){revision, file->digest};
			record_put(&pod->record, &(struct recorded_revision){.version = *version,
			                                                     .source = SOURCE_FOUND,
			                                                     .files = TAKE(files)});
			break;
		}
	return 0;
}

/* An edit by hand has no other copy. Nor has a repair by --manifest, once an operator takes its number. */
static bool would_be_lost(const struct snapshot *pod, const struct handover *handover,
                          const struct commit *commit)
{
	const struct live_manifest *live = &pod->live;

	if (!live->exists || commit->saved_path || buffer_equal(&live->text, handover->text))
		return false;
	return history_is_edited(pod) || (live->version.revision == commit->version.revision &&
	                                  !manifest_same_pod(&live->manifest, handover->manifest));
}

static int save_edited_manifest(struct transaction *transaction, const struct snapshot *pod,
                                const char *records, struct commit *commit, struct error *err)
{
	AUTO_FREE char *name =
	        xformat("%s.%.12s" SAVED_SUFFIX, pod->manifest_name, pod->live.version.manifest.hex);
	struct place *place = transaction_place(transaction, records, NULL, STAGE_IN_RECORDS, err);

	commit->saved_path = xformat("%s/%s", records, name);
	return place ? transaction_put_file(transaction, place,
	                                    &(struct bundle_file){name, pod->live.text, PLAIN_FILE_MODE},
	                                    true, err)
	             : -1;
}

/* The record goes first, so that a manifest with no revision label is never live without its number. */
static int stage_record(struct transaction *transaction, struct snapshot *pod,
                        const struct handover *handover, struct commit *commit, struct error *err)
{
	AUTO_FREE char *records = xformat("%s/" RECORDS_DIR, transaction->store->layout->resource_dir);
	struct live_manifest *live = &pod->live;
	struct record *record = &pod->record;

	if (would_be_lost(pod, handover, commit) &&
	    save_edited_manifest(transaction, pod, records, commit, err) < 0)
		return -1;
	if (!live->activation || !version_equal(&live->version, &commit->version)) {
		const struct successor successor = {.manifest = handover->manifest,
		                                    .returning = handover->returning,
		                                    .replaced_hash =
		                                            commit->mirror_known ? commit->mirror_hash : NULL,
		                                    .now = wall_now()};
		const struct activation next = {commit->version, handover->rollback,
		                                cutover_to(pod, &successor)};

		if (live->activation)
			record->last = *live->activation;
		record->pending = next;
		history_forget_removed(pod, commit->version.revision);
	} else if (live->activation == &record->last) {
		record->pending = (struct activation){0}; /* it never happened */
	}
	if (!snapshot_update_record_text(pod))
		return 0;

	struct place *place = transaction_place(transaction, records, NULL, STAGE_IN_RECORDS, err);
	return place ? transaction_put_file(
	                       transaction, place,
	                       &(struct bundle_file){pod->record_name, pod->record_text, PLAIN_FILE_MODE},
	                       true, err)
	             : -1;
}

static int stage_manifests(struct transaction *transaction, const struct snapshot *pod,
                           const struct handover *handover, bool was_live, struct error *err)
{
	struct place *place = transaction_place(transaction, transaction->store->layout->manifest_dir, NULL,
	                                        STAGE_ALONGSIDE, err);

	if (!place)
		return -1;
	ARRAY_FOREACH (file, *(handover->secondary_manifests ?: &(struct bundle_files){0})) {
		struct stat status;
		int found = dir_stat(&place->dir, file->name, &status, err);

		/* The startup monitor deletes its manifest when it is done, and a rerun must not start it
		 * again. */
		if (found < 0 ||
		    ((found || !was_live) && transaction_put_file(transaction, place, file, false, err) < 0))
			return -1;
	}
	return transaction_put_file(
	        transaction, place,
	        &(struct bundle_file){pod->manifest_name, *handover->text, PLAIN_FILE_MODE}, false, err);
}

static int finish(struct transaction *transaction, struct snapshot *pod, bool rollback, struct error *err)
{
	struct store *store = transaction->store;

	if (transaction_tidy(transaction, err) < 0)
		return -1;
	if (!version_is_set(&pod->record.pending.version))
		return 0;
	/* The rename may be that of a run which was killed before it could sync. */
	if (dir_sync(&store->manifests, err) < 0)
		return -1;
	pod->record.last = TAKE(pod->record.pending);
	if (snapshot_save(store, pod, err) < 0)
		return -1;
	/*
	 * A finished rollback, run again, goes further back. So nothing that can fail may follow the rename
	 * that marks it finished. If that rename is lost, the next rollback only finishes this one.
	 */
	return rollback ? 0 : dir_sync(&store->records, err);
}

int commit_activate(struct transaction *transaction, struct snapshot *pod, const struct handover *handover,
                    struct commit *commit, struct error *err)
{
	const struct live_manifest *live = &pod->live;
	bool resumed = live->activation == &pod->record.pending;
	bool was_live = !resumed && live->version.revision == commit->version.revision &&
	                manifest_same_pod(&live->manifest, handover->manifest);

	if (stage_record(transaction, pod, handover, commit, err) < 0 ||
	    stage_manifests(transaction, pod, handover, was_live, err) < 0)
		return -1;
	commit->changed =
	        commit->changes.count > 0 || resumed || live->version.revision != commit->version.revision;
	if (commit->dry_run)
		return 0;
	if (transaction_commit(transaction, err) < 0)
		return -1;
	if (finish(transaction, pod, handover->rollback, err) < 0)
		return fail_within(err, "revision %" PRId64 " is live, but its bookkeeping is unfinished",
		                   commit->version.revision);
	return 0;
}

int commit_confirmation(struct store *store, struct snapshot *pod, struct error *err)
{
	struct recorded_revision *entry = record_find(&pod->record, pod->live.version.revision);

	if (pod->live.version.revision == NO_REVISION || history_is_confirmed(pod))
		return 0;
	pod->record.confirmed = pod->live.version;
	pod->record.confirmed_mtime = modified_at(&pod->live.status);
	if (entry && version_equal(&entry->version, &pod->live.version))
		entry->confirmed_at = wall_now();
	return snapshot_save(store, pod, err) < 0 ? -1 : dir_sync(&store->records, err);
}
