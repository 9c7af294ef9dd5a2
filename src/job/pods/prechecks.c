/* A gated pod waits for a revision if it names one, and otherwise for the installers of its namespace. */
#include "prechecks.h"

#include "guard/policy/guard/installer_list.h"
#include "guard/policy/pods/gate.h"

void prechecks_open(struct prechecks *checks, const struct awaiting *awaiting)
{
	*checks = (struct prechecks){.awaiting = *awaiting, .disk_due = NEVER};
}

void prechecks_clear(struct prechecks *checks)
{
	pod_watch_clear(&checks->installers);
	ARRAY_FOREACH (entry, checks->awaited)
		awaited_pod_free(&entry->pod);
	ARRAY_CLEAR(checks->awaited);
	disk_watch_clear(&checks->disk);
}

static bool watches_installers(const struct prechecks *checks)
{
	return checks->installers.watch.client != NULL;
}

/* This comes before each read of the disk, so that no change can fall between the two. */
static void watch_disk(struct prechecks *checks)
{
	const struct awaiting *awaiting = &checks->awaiting;
	struct error problem = {0};

	checks->disk_due = NEVER;
	if (disk_watch_arm(&checks->disk, awaiting->session->layout, &problem) == 0)
		return;
	report_warning(awaiting->session->report, "%s; polling instead", problem.message);
	checks->disk_due = monotonic_now() + awaiting->watch_options.poll_interval;
}

int prechecks_observe(struct prechecks *checks, struct deadline deadline, struct error *err)
{
	if (watches_installers(checks) && watch_sync(&checks->installers.watch, deadline, err) < 0)
		return -1;

	if (checks->disk.changed || monotonic_now() >= checks->disk_due) {
		checks->disk.changed = false;
		watch_disk(checks);
		ARRAY_FOREACH (entry, checks->awaited)
			awaited_pod_read(entry->pod);
		checks->news = true;
	}

	ARRAY_FOREACH (entry, checks->awaited)
		if (awaited_pod_observe(entry->pod, deadline, &checks->news, err) < 0)
			return -1;
	return 0;
}

static void on_installer_change(void *context, const struct pod *before, const struct pod *after)
{
	struct prechecks *checks = context;

	(void)before, (void)after;
	/* No verdict is older than the first list. */
	if (checks->installers.watch.listed)
		checks->news = true;
}

static void decide_on_installers(const struct prechecks *checks, const char *namespace,
                                 struct verdict *verdict)
{
	AUTO(installer_list_clear) struct installer_list list = {0};
	AUTO(buffer_clear) struct buffer blockers = {0};
	const struct claim claim = {.revision = NO_REVISION};
	const struct installer_evidence evidence = {
	        .node = checks->awaiting.session->node,
	        .namespace = namespace,
	        .pods = &checks->installers.pods,
	};

	installer_list_take(&list, &claim, &evidence);
	if (installer_list_count(&list, INSTALLER_BLOCKING) == 0) {
		verdict_set(verdict, VERDICT_OK, "no installer pod blocks this node");
		return;
	}
	installer_list_describe(&list, INSTALLER_BLOCKING, &blockers);
	verdict_set(verdict, VERDICT_BLOCKED, "an installer can still write: %s", blockers.data);
}

static int judge_installers(struct prechecks *checks, const char *namespace, struct deadline deadline,
                            struct verdict *verdict, struct error *err)
{
	const struct session *session = checks->awaiting.session;
	struct watch *watch = &checks->installers.watch;

	checks->installers_used = true;
	if (!watches_installers(checks)) {
		const struct query query = {
		        .namespace = session->namespace, .labels = INSTALLER_SELECTOR, .node = session->node};
		const struct pod_observer observer = {.changed = on_installer_change, .context = checks};

		pod_watch_open(&checks->installers, session->client, &query, &checks->awaiting.watch_options,
		               &observer);
	}

	decide_on_installers(checks, namespace, verdict);
	if (verdict->kind != VERDICT_OK)
		return 0;

	/* A watch may lag or be dead, so only a list made for this very pod may let it go. */
	watch_ask_again(watch);
	if (watch_sync(watch, deadline, err) < 0)
		return -1;
	decide_on_installers(checks, namespace, verdict);
	return 0;
}

static struct awaited_pod *use_awaited_pod(struct prechecks *checks, const char *name)
{
	ARRAY_FOREACH (entry, checks->awaited) {
		if (streq(awaited_pod_name(entry->pod), name)) {
			entry->used = true;
			return entry->pod;
		}
	}

	if (checks->awaited.count == 0)
		watch_disk(checks);
	struct awaited_pod *awaited = awaited_pod_new(&checks->awaiting, name);
	ARRAY_APPEND(checks->awaited, (struct awaited_entry){.pod = awaited, .used = true});
	return awaited;
}

int prechecks_judge(struct prechecks *checks, const char *namespace, const char *after,
                    struct deadline deadline, struct verdict *verdict, struct error *err)
{
	struct prerequisite wanted;

	if (!after)
		return judge_installers(checks, namespace, deadline, verdict, err);
	if (!prerequisite_parse(after, &wanted)) {
		verdict_set(verdict, VERDICT_BLOCKED,
		            "the annotation installer-guard/after is \"%.100s\", not <pod>=<revision>",
		            after);
		return 0;
	}
	return awaited_pod_judge(use_awaited_pod(checks, wanted.pod), wanted.revision, deadline, verdict,
	                         err);
}

void prechecks_drop_unused(struct prechecks *checks)
{
	size_t kept = 0;

	if (!checks->installers_used)
		pod_watch_clear(&checks->installers);
	checks->installers_used = false;

	ARRAY_FOREACH (entry, checks->awaited) {
		if (entry->used)
			checks->awaited.items[kept++] = (struct awaited_entry){.pod = entry->pod};
		else
			awaited_pod_free(&entry->pod);
	}
	checks->awaited.count = kept;

	if (kept == 0) {
		disk_watch_clear(&checks->disk);
		checks->disk_due = NEVER;
	}
}

msec_t prechecks_due(const struct prechecks *checks)
{
	msec_t due = NEVER;

	ARRAY_FOREACH (entry, checks->awaited)
		due = earlier(due, awaited_pod_due(entry->pod));
	return due;
}

int prechecks_arm(struct prechecks *checks, struct deadline deadline, msec_t *wake, struct error *err)
{
	*wake = earlier(*wake, checks->disk_due);
	if (watches_installers(checks) && watch_arm(&checks->installers.watch, deadline, wake, err) < 0)
		return -1;
	ARRAY_FOREACH (entry, checks->awaited)
		if (awaited_pod_arm(entry->pod, deadline, wake, err) < 0)
			return -1;
	return 0;
}
