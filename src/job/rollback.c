#include "guard/job/rollback.h"

#include <inttypes.h>

#include "guard/store/inspect.h"

static bool is_an_operators(const struct snapshot *pod)
{
	const struct recorded_revision *entry = record_find(&pod->record, pod->live.version.revision);

	return entry && entry->source != SOURCE_FOUND ? entry->source == SOURCE_OPERATOR
	                                              : pod->live.manifest.revision_label != NULL;
}

/* Only for a warning, so it fails in silence: the rollback is done. */
static void find_duplicates(const struct disk *disk, int64_t revision, struct strings *duplicates)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error ignored;

	if (revision_read_manifest(&disk->store, &disk->pod, revision, &text, &ignored) > 0 &&
	    manifest_parse(&text, &manifest, &ignored) == 0)
		inspect_duplicates(&disk->store, disk->pod.manifest_name, &manifest, duplicates, &ignored);
}

int roll_back(struct session *session, const struct rollback_request *request, struct commit *commit,
              int64_t *from, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(strings_clear) struct strings duplicates = {0};
	const struct live_manifest *live = &disk.pod.live;

	if (disk_lock(session, request->layout, request->pod, &disk, err) < 0)
		return -1;
	if (request->if_live && !version_equal(request->if_live, &live->version))
		return fail(err, FAILURE_SUPERSEDED, "someone else has installed another manifest meanwhile");
	*from = live->version.revision;

	bool operators = is_an_operators(&disk.pod);
	if (commit_rollback(&disk.store, &disk.pod, request->to_revision, commit, err) < 0)
		return -1;
	find_duplicates(&disk, commit->version.revision, &duplicates);
	disk_unlock(&disk);
	session->report->revision = commit->version.revision;
	disk_report_commit(session, commit);
	disk_report_duplicates(session, &duplicates);
	if (operators && *from > commit->version.revision)
		report_warning(session->report,
		               "the operator will wait for ever for revision %" PRId64
		               ": mend the cause, then force a new revision (forceRedeploymentReason)",
		               *from);
	return 0;
}
