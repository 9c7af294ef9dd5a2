/* A cluster that was restored from a backup counts from an earlier number, and must be able to go on. */
#include "guard/job/guard/supersede.h"

#include <inttypes.h>

#include "guard/job/change/fetch.h"

bool supersession_applies(const struct supersession *supersession, const struct snapshot *snapshot)
{
	if (supersession->revision == NO_REVISION)
		return false;
	return history_cluster_revision(snapshot) > supersession->revision &&
	       !digest_equal(&supersession->excused, &snapshot->live.version.manifest);
}

int supersession_judge(struct supersession *supersession, struct session *session, struct deadline deadline,
                       struct verdict *verdict, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	const char *pod = supersession->pod;
	bool forgotten = false;

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (disk_read(session->layout, pod, &disk, err) < 0)
		return -1;
	if (!supersession_applies(supersession, &disk.snapshot))
		return 0;

	int64_t live = history_cluster_revision(&disk.snapshot);
	if (fetch_is_revision_unknown(session, pod, live, deadline, &forgotten, err) < 0)
		return -1;
	if (forgotten) {
		report_warning(
		        session->report,
		        "revision %" PRId64 " of %s is live, but the cluster has no ConfigMap %s-%" PRId64
		        ": it must have been restored from a backup, so revision %" PRId64 " goes ahead",
		        live, pod, pod, live, supersession->revision);
		supersession->excused = disk.snapshot.live.version.manifest;
		return 0;
	}

	verdict_set(verdict, VERDICT_SUPERSEDED,
	            "revision %" PRId64 " of %s is live, and is newer than %" PRId64, live, pod,
	            supersession->revision);
	verdict_advise(verdict, "To go back on purpose, use '%s' or --allow-downgrade",
	               our_command(session->layout, "rollback --pod %s", pod).text);
	verdict_blame(verdict, NULL, pod);
	return 0;
}
