#include "guard/flow/rollback.h"

#include <inttypes.h>

#include "guard/store/inspect.h"

static bool is_an_operators(const struct static_pod *pod)
{
	const struct recorded_revision *entry = record_find(&pod->record, pod->live.version.revision);

	return entry && entry->source != SOURCE_FOUND ? entry->source == SOURCE_OPERATOR
	                                              : pod->live.manifest.revision_label != NULL;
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
	if (inspect_duplicates(&disk.store, disk.pod.manifest_name, &live->manifest, &duplicates, err) < 0 ||
	    commit_rollback(&disk.store, &disk.pod, request->to_revision, commit, err) < 0)
		return -1;
	disk_unlock(&disk);
	session->report->revision = commit->version.revision;
	disk_report_commit(session, commit);
	ARRAY_FOREACH (path, duplicates)
		report_warning(session->report,
		               "%s defines the same pod, and the kubelet may run that instead: move it away",
		               *path);
	if (operators && *from > commit->version.revision)
		report_warning(session->report,
		               "the operator will wait for ever for revision %" PRId64
		               ": mend the cause, then force a new revision (forceRedeploymentReason)",
		               *from);
	return 0;
}
