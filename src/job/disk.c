/* The store never waits and never logs. This does both for it. */
#include "guard/job/disk.h"

#include "guard/base/loop.h"
#include "guard/base/signals.h"
#include "guard/policy/change/change.h"
#include "guard/store/inspect.h"
#include "guard/store/monitor_lock.h"
#include "guard/store/trial_file.h"

#define LOCK_INTERVAL 50
/* The startup monitor lets go of its lock after each probe. One that does not has hung. */
#define MONITOR_PATIENCE SECONDS(10)

int disk_read(const struct layout *layout, const char *pod, struct disk *disk, struct error *err)
{
	if (store_open(layout, &disk->store, err) < 0)
		return -1;
	return snapshot_read(&disk->store, pod, &disk->snapshot, err);
}

int disk_lock_store(struct session *session, struct deadline deadline, struct store *store,
                    struct verdict *busy, struct error *err)
{
	*busy = (struct verdict){.kind = VERDICT_OK};
	if (session->dry_run)
		return store_open(session->layout, store, err);

	for (;;) {
		if (signals_check(err) < 0)
			return -1;
		if (store_take_locks(session->layout, store, busy, err) < 0)
			return -1;
		if (busy->kind == VERDICT_OK || deadline_passed(deadline))
			break;

		report_state(session->report,
		             &(struct notice){.state = STATE_WAITING, .reason = busy->reason}, "%s",
		             busy->reason);
		report_progress(session->report, busy->reason, deadline.at);
		if (loop_sleep(earlier(monotonic_now() + jitter(LOCK_INTERVAL), deadline.at), err) < 0)
			return -1;
	}
	report_progress(session->report, NULL, 0);
	return 0;
}

int disk_lock(struct session *session, const char *pod, struct deadline deadline, struct disk *disk,
              struct verdict *busy, struct error *err)
{
	if (disk_lock_store(session, deadline, &disk->store, busy, err) < 0)
		return -1;
	if (busy->kind != VERDICT_OK)
		return 0;
	return snapshot_read(&disk->store, pod, &disk->snapshot, err);
}

int disk_lock_for_rollback(struct session *session, const char *pod, struct deadline deadline,
                           struct disk *disk, struct verdict *busy, struct strings *warnings,
                           struct error *err)
{
	msec_t patient_until = NEVER;

	for (;;) {
		struct verdict by_monitor = {.kind = VERDICT_OK};

		if (disk_lock_store(session, deadline, &disk->store, busy, err) < 0)
			return -1;
		if (busy->kind != VERDICT_OK)
			return 0;
		if (!session->dry_run)
			monitor_lock_take(&disk->store, pod, &by_monitor, warnings);
		if (by_monitor.kind == VERDICT_OK)
			break;

		patient_until =
		        earlier(patient_until, earlier(monotonic_now() + MONITOR_PATIENCE, deadline.at));
		if (monotonic_now() >= patient_until) {
			ARRAY_APPEND(
			        *warnings,
			        xformat("%s; the rollback goes on without it, so see with 'status' that the startup monitor does not replace the manifest",
			                by_monitor.reason));
			break;
		}

		disk_unlock(disk);
		report_state(session->report,
		             &(struct notice){.state = STATE_WAITING, .reason = by_monitor.reason}, "%s",
		             by_monitor.reason);
		if (loop_sleep(earlier(monotonic_now() + jitter(LOCK_INTERVAL), patient_until), err) < 0)
			return -1;
	}
	return snapshot_read(&disk->store, pod, &disk->snapshot, err);
}

void disk_unlock(struct disk *disk)
{
	store_close(&disk->store);
}

void disk_clear(struct disk *disk)
{
	disk_unlock(disk);
	snapshot_clear(&disk->snapshot);
}

int disk_is_on_trial(const struct disk *disk, bool *on_trial, struct error *err)
{
	AUTO(found_trials_clear) struct found_trials trials = {0};

	*on_trial = false;
	if (trial_files_find(&disk->store, disk->snapshot.name, &trials, err) < 0)
		return -1;
	ARRAY_FOREACH (found, trials)
		if (digest_equal(&found->trial.manifest, &disk->snapshot.live.version.manifest))
			*on_trial = true;
	return 0;
}

bool disk_read_change(const struct disk *disk, struct stored_change *change)
{
	const struct digest *live = &disk->snapshot.live.version.manifest;
	AUTO(found_trials_clear) struct found_trials trials = {0};
	struct error ignored = {0};

	trial_files_find(&disk->store, disk->snapshot.name, &trials, &ignored);
	ARRAY_FOREACH (found, trials) {
		if (digest_equal(&found->trial.manifest, live)) {
			trial_read_change(&disk->store, &found->trial, change);
			change_resume(change, wall_now(), wall_time_of_boot());
			return true;
		}
	}
	return change_file_read(&disk->store, disk->snapshot.name, live, change) &&
	       change->phase == CHANGE_FAILED;
}

int disk_check_known(const struct layout *layout, const char *pod, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(strings_clear) struct strings pods = {0};
	AUTO(strings_clear) struct strings entries = {0};
	AUTO(buffer_clear) struct buffer known = {0};

	if (store_open(layout, &store, err) < 0)
		return -1;
	if (inspect_static_pods(&store, &pods, err) < 0)
		return -1;
	if (strings_contain(&pods, pod))
		return 0;

	if (dir_list(&store.resources, &entries, err) < 0)
		return -1;
	ARRAY_FOREACH (entry, entries)
		if (revision_of_dir(pod, *entry) != NO_REVISION)
			return 0;

	error_set(err, FAILURE_INPUT, "there is no %s.yaml in %s, and no revision of it in %s", pod,
	          layout->manifest_dir, layout->resource_dir);
	if (pods.count == 0)
		return fail_advising(err, "Check --pod-manifest-dir and --resource-dir");
	strings_join(&pods, ", ", &known);
	return fail_advising(err, "The static pods here are: %.600s", known.data);
}

void disk_report_warnings(struct session *session, const struct commit *commit)
{
	ARRAY_FOREACH (warning, commit->warnings)
		report_warning(session->report, "%s", *warning);
}

void disk_report_commit(struct session *session, const struct commit *commit)
{
	disk_report_warnings(session, commit);

	const char *verb = commit->dry_run ? "would be" : "is";
	if (has_suffix(commit->saved_path, SAVED_SUFFIX))
		report_warning(
		        session->report,
		        "no revision holds the manifest that was live; it %s kept as %s, where rollback does not look",
		        verb, commit->saved_path);
	else if (commit->saved_path)
		report_detail(session->report, 0, "the manifest that was live %s kept as %s", verb,
		              commit->saved_path);
	if (commit->dry_run)
		return;
	ARRAY_FOREACH (change, commit->changes)
		report_detail(session->report, 2, "%s %s",
		              change->kind == FILE_CHANGE_REMOVE ? "removed" : "wrote", change->path);
}

void disk_report_duplicates(struct session *session, const struct strings *paths)
{
	ARRAY_FOREACH (path, *paths)
		report_warning(session->report,
		               "%s defines the same pod, and the kubelet may run that instead: move it away",
		               *path);
}
