/* The steps of `prune`. policy/change/plan decides what goes, and store/prune removes it. */
#include "guard/job/change/prune.h"

#include "guard/job/disk.h"
#include "guard/store/hold.h"
#include "guard/store/prune.h"

int prune_run(struct session *session, const struct prune_request *request, struct pruning *pruning,
              struct verdict *verdict, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};

	if (disk_lock(session, request->pod, request->deadline, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (hold_judge(&disk.store, request->pod, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;

	int result = prune_revisions(&disk.store, &disk.snapshot, &request->retention, session->dry_run,
	                             pruning, err);

	/* A log can block, and a rollback may be waiting for the lock. */
	disk_unlock(&disk);
	ARRAY_FOREACH (warning, pruning->warnings)
		report_warning(session->report, "%s", *warning);
	if (result < 0)
		return -1;
	if (!disk.snapshot.live.exists)
		report_warning(session->report, "there is no %s in %s, so no revision was kept as live",
		               disk.snapshot.live_name, session->layout->manifest_dir);
	return 0;
}
