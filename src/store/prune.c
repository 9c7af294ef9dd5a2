#include "guard/store/prune.h"

#include <ctype.h>

#include "guard/store/transaction.h"

void pruning_clear(struct pruning *pruning)
{
	ARRAY_CLEAR(*pruning);
}

/* A manifest that was edited by hand goes on mounting the directory that it came from. */
static bool mounts(const struct buffer *manifest, const char *pod, int64_t revision)
{
	AUTO_FREE char *name = revision_dir_name(pod, revision), *path = xformat("/%s", name);

	for (const char *at = buffer_text(manifest); (at = strstr(at, path)); at++)
		if (!isdigit((unsigned char)at[strlen(path)]))
			return true;
	return false;
}

static const char *why_needed(const struct snapshot *pod, int64_t revision, int64_t target,
                              const struct buffer *target_text)
{
	const struct record *record = &pod->record;
	bool live_is_known = pod->live.version.revision != NO_REVISION;

	if (revision == pod->live.version.revision || revision == history_cluster_revision(pod))
		return "live";
	if (revision == target)
		return "the rollback target";
	if (revision == pod->last_known_good ||
	    (version_is_set(&record->confirmed) && revision == record->confirmed.revision))
		return "the last known good";
	if (!live_is_known && version_is_set(&record->pending.version) &&
	    revision == record->pending.version.revision)
		return "perhaps live";
	if (mounts(&pod->live.text, pod->name, revision))
		return "mounted by the live manifest";
	return mounts(target_text, pod->name, revision) ? "mounted by the rollback target" : NULL;
}

int prune_revisions(struct store *store, struct snapshot *pod, const struct retention *retention,
                    bool dry_run, struct pruning *pruning, struct error *err)
{
	AUTO(changes_clear) struct changes changes = {0};
	AUTO(transaction_clear)
	struct transaction transaction = {
	        .store = store, .pod = pod->name, .dry_run = dry_run, .changes = &changes};
	AUTO(buffer_clear) struct buffer target_text = {0};
	int64_t target = history_previous(pod).revision;
	/* On a full disk, no staging directory could be made. */
	struct place *resources =
	        transaction_place(&transaction, store->layout->resource_dir, NULL, STAGE_ALONGSIDE, err);

	if (!resources || revision_read_manifest(store, pod, target, &target_text, err) < 0 ||
	    transaction_begin(&transaction, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, pod->on_disk) {
		const char *reason = why_needed(pod, *revision, target, &target_text)
		                             ?: retention_reason(retention, &pod->on_disk, *revision);
		AUTO_FREE char *name = revision_dir_name(pod->name, *revision);

		ARRAY_APPEND(*pruning, (struct pruned_revision){*revision, reason});
		if (!reason && transaction_remove(&transaction, resources, name, err) < 0)
			return -1;
	}
	if (dry_run)
		return 0;
	if (transaction_commit(&transaction, err) < 0 || transaction_tidy(&transaction, err) < 0)
		return -1;
	pod->on_disk.count = 0;
	ARRAY_FOREACH (each, *pruning)
		if (each->kept_because)
			ARRAY_APPEND(pod->on_disk, each->revision);
	if (!history_forget_removed(pod, pod->live.version.revision))
		return 0;
	return snapshot_save(store, pod, err) < 0 ? -1 : dir_sync(&store->records, err);
}
