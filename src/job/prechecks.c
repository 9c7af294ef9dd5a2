#include "guard/job/prechecks.h"

#include <inttypes.h>

#include "guard/policy/installer_list.h"

#define LOCK_INTERVAL 200

/* A static pod that some gated pod waits for. The disk is read, and its mirror pod judged, once a round. */
struct awaited {
	char *name;
	struct disk disk;
	struct error unreadable;
	struct confirmation confirmation;
	bool read, judged, ready;
};

static void free_awaited(struct awaited *awaited)
{
	confirmation_clear(&awaited->confirmation);
	disk_clear(&awaited->disk);
	free(awaited->name);
	free(awaited);
}

void prechecks_clear(struct prechecks *checks)
{
	pod_watch_clear(&checks->installers);
	ARRAY_FOREACH (awaited, checks->awaited)
		free_awaited(*awaited);
	ARRAY_CLEAR(checks->awaited);
}

void prechecks_begin_round(struct prechecks *checks)
{
	checks->wake = NEVER;
	checks->installers_used = checks->installers.watch.fresh = false;
	ARRAY_FOREACH (awaited, checks->awaited)
		(*awaited)->read = (*awaited)->judged = false;
}

void prechecks_end_round(struct prechecks *checks, struct pod_watches *watches)
{
	size_t kept = 0;

	if (checks->installers_used)
		ARRAY_APPEND(*watches, &checks->installers.watch);
	else
		pod_watch_clear(&checks->installers);
	ARRAY_FOREACH (awaited, checks->awaited) {
		if (!(*awaited)->judged) {
			free_awaited(*awaited);
			continue;
		}
		checks->awaited.items[kept++] = *awaited;
		ARRAY_APPEND(*watches, &(*awaited)->confirmation.pod.mirror.watch);
	}
	checks->awaited.count = kept;
}

static bool is_blocked(const struct prechecks *checks, const char *namespace, struct buffer *reason)
{
	AUTO(installer_list_clear) struct installer_list installers = {0};

	installer_list_take(
	        &installers, &(struct claim){.revision = NO_REVISION},
	        &(struct installer_evidence){.namespace = namespace, .pods = &checks->installers.pods});
	if (installer_list_count(&installers, INSTALLER_BLOCKING) == 0)
		return false;
	buffer_puts(reason, "an installer can still write: ");
	installer_list_describe(&installers, INSTALLER_BLOCKING, reason);
	return true;
}

int precheck_installers(struct prechecks *checks, const char *namespace, struct buffer *reason,
                        struct error *err)
{
	const struct session *session = checks->session;
	struct watch *watch = &checks->installers.watch;
	const struct query query = {
	        .namespace = session->namespace, .labels = INSTALLER_SELECTOR, .node = session->node};

	if (!watch->client)
		pod_watch_open(&checks->installers, session->client, &query, &checks->watch_options, NULL);
	checks->installers_used = true;
	if (watch_sync(watch, checks->deadline, err) < 0)
		return -1;
	if (is_blocked(checks, namespace, reason))
		return 0;
	if (!watch->fresh)
		watch_ask_again(watch);
	if (watch_sync(watch, checks->deadline, err) < 0)
		return -1;
	if (is_blocked(checks, namespace, reason))
		return 0;
	buffer_puts(reason, "no installer pod blocks this node");
	return 1;
}

static struct awaited *read_awaited(struct prechecks *checks, const char *name)
{
	struct awaited *awaited = NULL;

	ARRAY_FOREACH (each, checks->awaited)
		if (streq((*each)->name, name))
			awaited = *each;
	if (!awaited) {
		awaited = xcalloc(1, sizeof *awaited);
		awaited->name = xstrdup(name);
		ARRAY_APPEND(checks->awaited, awaited);
	}
	if (!awaited->read) {
		disk_clear(&awaited->disk);
		if (disk_read(checks->layout, awaited->name, &awaited->disk, &awaited->unreadable) == 0)
			awaited->unreadable.code = FAILURE_NONE;
		disk_unlock(&awaited->disk);
	}
	awaited->read = true;
	return awaited;
}

/* Returns whether the manifest that proved itself is still the live one, as far as can be known. */
static bool record_confirmation(struct prechecks *checks, const struct awaited *awaited)
{
	struct report *report = checks->session->report;
	AUTO(disk_clear) struct disk disk = {0};
	struct error err = {0};
	struct verdict busy = {0};
	bool read = store_take_locks(checks->layout, &disk.store, &busy, &err) == 0 && !busy.kind &&
	            snapshot_read(&disk.store, awaited->name, &disk.snapshot, &err) == 0;

	if (busy.kind || (read && !confirmation_follows(&awaited->confirmation, &disk.snapshot))) {
		checks->wake = earlier(checks->wake, monotonic_now() + LOCK_INTERVAL);
		return false;
	}

	bool recorded = read && commit_confirmation(&disk.store, &disk.snapshot, &err) == 0;
	disk_unlock(&disk);
	if (recorded)
		confirmation_report_ready(&awaited->confirmation, awaited->name, checks->ready_for);
	else
		report_warning(report, "the confirmation of %s was not recorded: %s", awaited->name,
		               err.message);
	return true;
}

static int confirm_awaited(struct prechecks *checks, struct awaited *awaited, struct error *err)
{
	struct confirmation *confirmation = &awaited->confirmation;
	const struct trial_rules rules = {.budget = NEVER, .ready_for = checks->ready_for};
	struct trial_decision decision;

	awaited->judged = true;
	if (!confirmation_follows(confirmation, &awaited->disk.snapshot))
		confirmation_start(confirmation, checks->session, &checks->watch_options,
		                   &awaited->disk.snapshot);
	do {
		if (watch_sync(&confirmation->pod.mirror.watch, checks->deadline, err) < 0)
			return -1;
		if (confirmation_look(confirmation, &rules, checks->deadline, &decision, &checks->wake, err) <
		    0)
			return -1;
	} while (decision.action == TRIAL_LOOK_AFRESH);
	awaited->ready = decision.action == TRIAL_CONFIRM &&
	                 (checks->session->dry_run || record_confirmation(checks, awaited));
	return 0;
}

int precheck_revision(struct prechecks *checks, const struct prerequisite *wanted, struct buffer *reason,
                      struct error *err)
{
	struct awaited *awaited = read_awaited(checks, wanted->pod);
	const struct snapshot *pod = &awaited->disk.snapshot;

	if (awaited->unreadable.code) {
		buffer_puts(reason, awaited->unreadable.message);
		return 0;
	}

	int64_t live = pod->live.problem ? NO_REVISION : history_cluster_revision(pod);
	if (live < wanted->revision) {
		buffer_printf(reason, "needs revision %" PRId64 " of %s, but ", wanted->revision,
		              wanted->pod);
		if (live == NO_REVISION)
			buffer_puts(reason, "none is live");
		else
			buffer_printf(reason, "%" PRId64 " is live", live);
		return 0;
	}
	if (!history_is_confirmed(pod) && !awaited->judged && confirm_awaited(checks, awaited, err) < 0)
		return -1;

	bool ready = history_is_confirmed(pod) || awaited->ready;
	buffer_printf(reason, "revision %" PRId64 " of %s is %s", live, wanted->pod,
	              ready ? "confirmed ready" : "live, but not confirmed: ");
	if (!ready)
		confirmation_describe(&awaited->confirmation, checks->ready_for, reason);
	return ready;
}
