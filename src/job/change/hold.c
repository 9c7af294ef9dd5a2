/* The steps of `hold`. */
#include "guard/job/change/hold.h"

#include "guard/job/disk.h"
#include "guard/store/hold.h"

static bool is_news(const struct hold_request *request, const struct hold *hold)
{
	if (request->release)
		return hold->reason != NULL;
	if (!hold->reason)
		return true;
	return request->reason && !streq(request->reason, hold->reason);
}

int hold_run(struct session *session, const struct hold_request *request, bool *changed,
             struct verdict *verdict, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(hold_clear) struct hold hold = {0};
	struct error unknown;

	*changed = false;
	/* A pod can be held before its first install, but a mistyped name protects nothing. */
	if (disk_check_known(session->layout, request->pod, &unknown) < 0)
		report_warning(session->report, "%s. %s", unknown.message, unknown.advice);

	/* Under the lock, so that no commit is still under way once we have answered. */
	if (disk_lock_store(session, request->deadline, &store, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (hold_read(&store, request->pod, &hold, err) < 0)
		return -1;

	*changed = is_news(request, &hold);
	if (!*changed || session->dry_run)
		return 0;
	if (request->release)
		return hold_write(&store, request->pod, NULL, err);
	return hold_write(&store, request->pod, text_or(request->reason, HOLD_NO_REASON), err);
}
