#include "guard/job/disk.h"

#include "guard/base/signals.h"
#include "guard/store/inspect.h"

#define LOCK_INTERVAL 50

void disk_unlock(struct disk *disk)
{
	store_close(&disk->store);
}

void disk_clear(struct disk *disk)
{
	disk_unlock(disk);
	snapshot_clear(&disk->pod);
}

int disk_read(const struct layout *layout, const char *pod, struct disk *disk, struct error *err)
{
	return store_open(layout, &disk->store, err) < 0 ? -1
	                                                 : snapshot_read(&disk->store, pod, &disk->pod, err);
}

int disk_lock_store(struct session *session, const struct layout *layout, struct store *store,
                    struct error *err)
{
	if (session->dry_run)
		return store_open(layout, store, err);
	while (signals_check(err) < 0 || store_lock(layout, store, err) < 0) {
		if (err->code != FAILURE_BLOCKED || monotonic_now() >= session->deadline)
			return -1;
		report_state(session->report,
		             &(struct notice){.state = STATE_WAITING, .reason = err->message}, "%s",
		             err->message);
		report_progress(session->report, err->message, session->deadline);
		if (session_sleep(session,
		                  earlier(monotonic_now() + jitter(LOCK_INTERVAL), session->deadline),
		                  err) < 0)
			return -1;
	}
	report_progress(session->report, NULL, 0);
	return 0;
}

int disk_lock(struct session *session, const struct layout *layout, const char *pod, struct disk *disk,
              struct error *err)
{
	return disk_lock_store(session, layout, &disk->store, err) < 0
	               ? -1
	               : snapshot_read(&disk->store, pod, &disk->pod, err);
}

int disk_check_known(const struct layout *layout, const char *pod, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(strings_clear) struct strings names = {0}, entries = {0};
	AUTO(buffer_clear) struct buffer known = {0};

	if (store_open(layout, &store, err) < 0 || inspect_static_pods(&store, &names, err) < 0 ||
	    dir_list(&store.resources, &entries, err) < 0)
		return -1;
	ARRAY_FOREACH (entry, entries)
		if (revision_of_dir(pod, *entry) != NO_REVISION)
			return 0;
	if (strings_contain(&names, pod))
		return 0;
	error_set(err, FAILURE_INPUT, "there is no %s.yaml in %s, and no revision of it in %s", pod,
	          layout->manifest_dir, layout->resource_dir);
	strings_join(&names, ", ", &known);
	if (names.count > 0)
		return fail_advising(err, "The static pods here are: %.600s", known.data);
	return fail_advising(err, "Check --pod-manifest-dir and --resource-dir");
}

void disk_report_commit(struct session *session, const struct commit *commit)
{
	if (commit->saved_path)
		report_warning(
		        session->report, "no revision holds the manifest that was live; it %s kept as %s%s",
		        commit->dry_run ? "would be" : "is", commit->saved_path,
		        has_suffix(commit->saved_path, SAVED_SUFFIX) ? ", where rollback does not look" : "");
	if (commit->dry_run)
		return;
	ARRAY_FOREACH (change, commit->changes)
		report_detail(session->report, 2, "%s %s",
		              change->kind == CHANGE_REMOVE ? "removed" : "wrote", change->path);
}

void disk_report_duplicates(struct session *session, const struct strings *paths)
{
	ARRAY_FOREACH (path, *paths)
		report_warning(session->report,
		               "%s defines the same pod, and the kubelet may run that instead: move it away",
		               *path);
}
