/* The one path back, for `rollback` and for a failed trial. */
#include "go_back.h"

#include <inttypes.h>

#include "guard/store/inspect.h"
#include "guard/store/trial_file.h"

static bool live_is_an_operators(const struct snapshot *snapshot)
{
	const struct recorded_revision *entry =
	        record_find(&snapshot->record, snapshot->live.version.revision);

	if (entry && entry->source != SOURCE_FOUND)
		return entry->source == SOURCE_OPERATOR;
	return snapshot->live.manifest.revision_label != NULL;
}

/* This is only for a warning, so it fails in silence: the rollback is done. */
static void find_duplicates(const struct disk *before, struct strings *duplicates)
{
	AUTO(snapshot_clear) struct snapshot now = {0};
	struct error ignored = {0};

	if (snapshot_read(&before->store, before->snapshot.name, &now, &ignored) == 0)
		inspect_duplicates(&before->store, now.live_name, &now.live.manifest, duplicates, &ignored);
}

int go_back(struct session *session, const struct go_back_request *request, struct deadline deadline,
            struct commit *commit, int64_t *from, struct verdict *verdict, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(strings_clear) struct strings duplicates = {0};
	const struct live_manifest *live = &disk.snapshot.live;
	struct error problem = {0};
	int result;

	if (disk_lock_for_rollback(session, request->pod, deadline, &disk, verdict, &commit->warnings, err) <
	    0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (request->if_live && !version_equal(request->if_live, &live->version)) {
		verdict_set(verdict, VERDICT_SUPERSEDED,
		            "someone else has installed another manifest meanwhile");
		return 0;
	}

	commit->author = session->author;
	if (request->if_live)
		commit->author.cause = NULL;
	*from = live->version.revision;
	bool was_an_operators = live_is_an_operators(&disk.snapshot);
	if (request->removes)
		result = commit_removal(&disk.store, &disk.snapshot, commit, err);
	else
		result = commit_rollback(&disk.store, &disk.snapshot, request->to_revision, commit, err);
	if (result < 0) {
		disk_unlock(&disk);
		disk_report_warnings(session, commit);
		return -1;
	}
	if (!commit->dry_run &&
	    trial_files_end(&disk.store, request->pod, &(struct trial_file){0}, &problem) < 0)
		strings_add(&commit->warnings, problem.message);
	find_duplicates(&disk, &duplicates);
	disk_unlock(&disk);

	session->report->revision = commit->version.revision;
	disk_report_commit(session, commit);
	disk_report_duplicates(session, &duplicates);
	if (was_an_operators && !request->removes && *from > commit->version.revision)
		report_warning(session->report,
		               "the operator will wait for ever for revision %" PRId64
		               ": repair the cause, then force a new revision (forceRedeploymentReason)",
		               *from);
	return 0;
}
