#include "guard/job/prechecks.h"

#include <inttypes.h>

#include "guard/policy/installer.h"

#define LOCK_INTERVAL 200

/* A static pod that some gated pod waits for. The disk is read, and its mirror pod judged, once a round. */
struct awaited {
	char *name;
	struct disk disk;
	struct error unreadable;
	struct mirror_watch mirror_watch;
	bool read, judged, ready;
};

static void free_awaited(struct awaited *awaited)
{
	mirror_watch_clear(&awaited->mirror_watch);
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
	checks->installers_used = checks->installers.fresh = false;
	ARRAY_FOREACH (awaited, checks->awaited)
		(*awaited)->read = (*awaited)->judged = false;
}

void prechecks_end_round(struct prechecks *checks, struct pod_watches *watches)
{
	size_t kept = 0;

	if (checks->installers_used)
		ARRAY_APPEND(*watches, &checks->installers);
	else
		pod_watch_clear(&checks->installers);
	ARRAY_FOREACH (awaited, checks->awaited) {
		if (!(*awaited)->judged) {
			free_awaited(*awaited);
			continue;
		}
		checks->awaited.items[kept++] = *awaited;
		ARRAY_APPEND(*watches, &(*awaited)->mirror_watch.watch);
	}
	checks->awaited.count = kept;
}

static bool is_blocked(const struct prechecks *checks, const char *namespace, struct buffer *reason)
{
	AUTO(installer_list_clear) struct installer_list installers = {0};

	installer_list_take(&installers, &(struct claim){.revision = NO_REVISION}, &checks->installers.pods,
	                    namespace);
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
	struct pod_watch *watch = &checks->installers;

	if (!watch->client)
		*watch = session_watch(session, (struct pod_query){.namespace = session->namespace,
		                                                   .labels = INSTALLER_SELECTOR,
		                                                   .node = session->node});
	checks->installers_used = true;
	if (pod_watch_sync(watch, err) < 0)
		return -1;
	if (is_blocked(checks, namespace, reason))
		return 0;
	if (!watch->fresh && pod_watch_refresh(watch, err) < 0)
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
	const struct mirror_watch *mirror_watch = &awaited->mirror_watch;
	struct report *report = checks->session->report;
	AUTO(disk_clear) struct disk disk = {0};
	struct error err = {0};
	bool read = store_lock(checks->layout, &disk.store, &err) == 0 &&
	            snapshot_read(&disk.store, awaited->name, &disk.pod, &err) == 0;

	if (read ? !mirror_watch_follows(mirror_watch, &disk.pod) : err.code == FAILURE_BLOCKED) {
		checks->wake = earlier(checks->wake, monotonic_now() + LOCK_INTERVAL);
		return false;
	}

	bool recorded = read && commit_confirmation(&disk.store, &disk.pod, &err) == 0;
	disk_unlock(&disk);
	if (recorded)
		mirror_watch_report_ready(mirror_watch, report, awaited->name, checks->ready_for);
	else
		report_warning(report, "the confirmation of %s was not recorded: %s", awaited->name,
		               err.message);
	return true;
}

static int confirm_awaited(struct prechecks *checks, struct awaited *awaited, struct error *err)
{
	struct mirror_watch *mirror_watch = &awaited->mirror_watch;

	awaited->judged = true;
	awaited->ready = false;
	if (!mirror_watch_follows(mirror_watch, &awaited->disk.pod))
		mirror_watch_start(mirror_watch, checks->session, &awaited->disk.pod);
	if (pod_watch_sync(&mirror_watch->watch, err) < 0)
		return -1;
	if (mirror_watch_judge(mirror_watch, checks->ready_for, &checks->wake) != MIRROR_READY)
		return 0;
	if (pod_watch_refresh(&mirror_watch->watch, err) < 0)
		return -1;
	awaited->ready = mirror_watch_judge(mirror_watch, checks->ready_for, &checks->wake) == MIRROR_READY &&
	                 (checks->session->dry_run || record_confirmation(checks, awaited));
	return 0;
}

int precheck_revision(struct prechecks *checks, const struct prerequisite *wanted, struct buffer *reason,
                      struct error *err)
{
	struct awaited *awaited = read_awaited(checks, wanted->pod);
	const struct snapshot *pod = &awaited->disk.pod;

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
	buffer_printf(reason, "revision %" PRId64 " of %s is %s%s", live, wanted->pod,
	              ready ? "confirmed ready" : "live, but not confirmed: ",
	              ready ? "" : buffer_text(&awaited->mirror_watch.reason));
	return ready;
}
