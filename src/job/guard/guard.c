/* The guard's loop: observe the pods, the runtime and the disk; decide; say why we wait; and wait for a
 * change. */
#include "guard/job/guard/guard.h"

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/kube/names.h"
#include "guard/store/hold.h"
#include "guard/store/lock.h"
#include "guard/store/monitor_lock.h"

/* Nothing tells us when a lock is released or a container exits, so we look again this soon. */
#define LOCK_INTERVAL 100
#define RUNTIME_INTERVAL 500

/* The removal of a pod that had ended is housekeeping, and no sign of an installer at work. */
static bool is_housekeeping(const struct pod *before, const struct pod *after)
{
	AUTO(buffer_clear) struct buffer unused = {0};

	if (!before || !installer_terminated(before, &unused))
		return false;
	return !after ||
	       (after->deleted_at && streq(before->uid, after->uid) && installer_terminated(after, &unused));
}

static void on_pod_change(void *context, const struct pod *before, const struct pod *after)
{
	struct guard *guard = context;
	const struct pod *pod = after ? after : before;
	struct instant now = instant_now();

	own_pod_note_change(&guard->own_pod, before, after);
	if (!installer_disturbs(&guard->rules.claim, pod) || is_housekeeping(before, after))
		return;

	/* The first list tells of the past. Its times are cut to the second, so they may be a second early.
	 */
	bool is_second = streq(pod->namespace, guard->rules.second_namespace);
	const struct pod_watch *source = is_second ? &guard->second_pods : &guard->pods;
	msec_t happened_at = source->watch.listed ? now.wall : pod->newest_timestamp + SECONDS(1);
	AUTO_FREE char *sign =
	        xformat("installer pod %s %s", pod->name, after ? "was active" : "vanished while live");
	quiet_note(&guard->quiet, happened_at, now, sign);
}

void guard_open(struct guard *guard, struct session *session, const struct guard_rules *rules)
{
	*guard = (struct guard){
	        .session = session,
	        .rules = *rules,
	        .supersession = {.pod = rules->static_pod, .revision = rules->claim.revision},
	        .own_pod = {.name = rules->claim.own_pod},
	};
	if (rules->claim.allow_downgrade)
		guard->supersession.revision = NO_REVISION;
	if (!session->client)
		return;

	struct query query = {
	        .namespace = session->namespace, .labels = INSTALLER_SELECTOR, .node = session->node};
	const struct watch_options options = session_watch_options(session);
	const struct pod_observer observer = {.changed = on_pod_change, .context = guard};
	pod_watch_open(&guard->pods, session->client, &query, &options, &observer);

	query.namespace = rules->second_namespace;
	if (query.namespace)
		pod_watch_open(&guard->second_pods, session->client, &query, &options, &observer);
}

void guard_suspend(struct guard *guard)
{
	watch_suspend(&guard->pods.watch);
	watch_suspend(&guard->second_pods.watch);
}

void guard_clear(struct guard *guard)
{
	pod_watch_clear(&guard->pods);
	pod_watch_clear(&guard->second_pods);
	sandboxes_clear(&guard->sandboxes);
	installer_list_clear(&guard->installers);
	last_writes_clear(&guard->last_writes);
	*guard = (struct guard){0};
}

const struct pod *guard_own_pod(const struct guard *guard)
{
	return own_pod_find(&guard->own_pod, guard->session, &guard->pods.pods);
}

static bool watches_second_namespace(const struct guard *guard)
{
	return guard->second_pods.watch.client != NULL;
}

static void ask_again(struct guard *guard)
{
	watch_ask_again(&guard->pods.watch);
	if (watches_second_namespace(guard))
		watch_ask_again(&guard->second_pods.watch);
}

static bool is_fresh(const struct guard *guard)
{
	return guard->pods.watch.fresh &&
	       (!watches_second_namespace(guard) || guard->second_pods.watch.fresh);
}

/* Credentials that are good for their own namespace alone must keep working. */
static int sync_pods(struct guard *guard, struct deadline deadline, struct error *err)
{
	struct watch *second = &guard->second_pods.watch;

	if (watch_sync(&guard->pods.watch, deadline, err) < 0)
		return -1;
	if (!watches_second_namespace(guard) || watch_sync(second, deadline, err) == 0)
		return 0;
	if (!second->forbidden)
		return -1;
	report_warning(guard->session->report, "installer pods in %s are not seen: %s",
	               guard->rules.second_namespace, err->message);
	pod_watch_clear(&guard->second_pods);
	return 0;
}

static int arm_pods(struct guard *guard, struct deadline deadline, msec_t *wake, struct error *err)
{
	if (watch_arm(&guard->pods.watch, deadline, wake, err) < 0)
		return -1;
	if (!watches_second_namespace(guard))
		return 0;
	return watch_arm(&guard->second_pods.watch, deadline, wake, err);
}

/* The time up to which writes are those of a finished change of our own, or 0. In doubt there are none. */
static msec_t own_writes_end(const struct guard *guard, const struct store *store)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	struct error ignored;

	if (guard->rules.timing.settle == 0 ||
	    snapshot_read(store, guard->rules.static_pod, &snapshot, &ignored) < 0)
		return 0;
	return history_is_settled(&snapshot) ? modified_at(&snapshot.live.status) : 0;
}

/* Notes each write to the static pod's files that is new since the last look, and says whether there was one.
 */
static int note_writes(struct guard *guard, const struct store *store, bool *changed, struct error *err)
{
	AUTO(last_writes_clear) struct last_writes before = TAKE(guard->last_writes);
	struct instant now = instant_now();

	*changed = false;
	if (inspect_last_writes(store, guard->rules.static_pod, guard->rules.claim.revision,
	                        &guard->last_writes, err) < 0)
		return -1;

	msec_t ours_until = before.count == 0 ? own_writes_end(guard, store) : 0;
	ARRAY_FOREACH (write, guard->last_writes) {
		if (last_writes_contain(&before, write))
			continue;
		*changed = true;
		if (ours_until > 0 && write->changed_at <= ours_until)
			continue;

		/* After the first look, a file's own time may have been set to anything. */
		AUTO_FREE char *sign = xformat("%s changed", write->path);
		quiet_note(&guard->quiet, before.count > 0 ? now.wall : write->changed_at, now, sign);
	}
	return 0;
}

/* The runtime is asked about our namespace only, and with a plain manifest that need not be the operator's.
 */
static bool runtime_shows_installers(const struct guard *guard, const struct manifest *live)
{
	const char *asked = guard->session->namespace;

	if (!guard->sandboxes.seen)
		return false;
	return !asked || guard->rules.claim.revision != NO_REVISION || streq(asked, live->namespace);
}

static int note_unseen_installers(struct guard *guard, const struct store *store, struct error *err)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};

	if (snapshot_read(store, guard->rules.static_pod, &snapshot, err) < 0)
		return -1;
	quiet_note_unseen(&guard->quiet, &snapshot, runtime_shows_installers(guard, &snapshot.live.manifest),
	                  instant_now());
	return 0;
}

/* `verdict` becomes superseded if a newer revision has gone live. */
static int observe_disk(struct guard *guard, struct deadline deadline, struct verdict *verdict,
                        struct error *err)
{
	AUTO(store_close) struct store store = {0};
	bool is_first_look = guard->last_writes.count == 0;
	bool changed;

	if (store_open(guard->session->layout, &store, err) < 0)
		return -1;
	if (is_first_look && guard->rules.timing.settle > 0 && note_unseen_installers(guard, &store, err) < 0)
		return -1;
	if (note_writes(guard, &store, &changed, err) < 0)
		return -1;
	if (!changed)
		return 0;
	return supersession_judge(&guard->supersession, guard->session, deadline, verdict, err);
}

static int observe_installers(struct guard *guard, struct deadline deadline, struct error *err)
{
	struct session *session = guard->session;
	const struct installer_evidence evidence = {
	        .node = session->node,
	        .namespace = session->namespace,
	        .pods = &guard->pods.pods,
	        .second_namespace = guard->rules.second_namespace,
	        .second_pods = &guard->second_pods.pods,
	        .sandboxes = &guard->sandboxes,
	        .node_is_known = session->client != NULL,
	};

	if (session->client) {
		/* A mistyped node or namespace also gives an empty list. */
		if (!guard->has_looked && guard->pods.pods.count == 0 &&
		    kube_check_exists(session->client, session->node, session->namespace, deadline, err) < 0)
			return -1;
		if (own_pod_check(&guard->own_pod, session, &guard->pods, deadline, err) < 0)
			return -1;
	}
	if (check_list_sandboxes(session, deadline, &guard->sandboxes, err) < 0)
		return -1;

	installer_list_take(&guard->installers, &guard->rules.claim, &evidence);
	check_report_ignored(session->report, &guard->installers, &guard->rules.claim);
	guard->has_looked = true;
	return 0;
}

static int judge_hold_and_locks(const struct guard *guard, struct verdict *verdict, struct error *err)
{
	const struct session *session = guard->session;
	AUTO(store_close) struct store store = {0};
	AUTO(lock_release) int fd = -1;

	if (guard->rules.lock_file)
		return lock_file_take(guard->rules.lock_file, &fd, verdict, err);
	if (!guard->rules.static_pod)
		return 0;

	if (store_open(session->layout, &store, err) < 0)
		return -1;
	if (hold_judge(&store, guard->rules.static_pod, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK || session->dry_run)
		return 0;
	if (store_look_at_locks(session->layout, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK)
		monitor_lock_look(session->layout, guard->rules.static_pod, verdict);
	return 0;
}

static void report_blockers(const struct guard *guard)
{
	ARRAY_FOREACH (pod, guard->installers.pods) {
		const struct notice notice = {
		        .state = STATE_WAITING, .pod = pod->name, .reason = pod->reason};

		if (pod->verdict == INSTALLER_BLOCKING)
			report_state(guard->session->report, &notice, "for %s: %s", pod->name, pod->reason);
	}
}

/* Judges the pods as the watch has them, and the rest as it is now. The first obstacle is the verdict. */
static int decide(struct guard *guard, struct deadline deadline, struct verdict *verdict, msec_t *wake,
                  struct error *err)
{
	struct report *report = guard->session->report;
	struct verdict by_disk = {.kind = VERDICT_OK};

	report_next_look(report);
	if (observe_installers(guard, deadline, err) < 0)
		return -1;
	installer_list_judge(&guard->installers, verdict);
	if (verdict->kind == VERDICT_SUPERSEDED)
		return 0;

	if (guard->rules.static_pod && observe_disk(guard, deadline, &by_disk, err) < 0)
		return -1;
	if (by_disk.kind == VERDICT_SUPERSEDED) {
		*verdict = by_disk;
		return 0;
	}

	if (verdict->kind == VERDICT_BLOCKED) {
		report_blockers(guard);
		if (runtime_present(guard->session->runtime))
			*wake = earlier(*wake, monotonic_now() + RUNTIME_INTERVAL);
		return 0;
	}

	msec_t now = monotonic_now();
	msec_t settled_at = settle_judge(&guard->quiet, &guard->rules.timing, deadline.started, now, verdict);
	if (verdict->kind == VERDICT_BLOCKED) {
		report_state(report, &(struct notice){.state = STATE_SETTLING, .reason = verdict->reason},
		             "%s; %s to go", verdict->reason, duration_text(settled_at - now).text);
		*wake = earlier(*wake, settled_at);
		return 0;
	}

	if (judge_hold_and_locks(guard, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_BLOCKED) {
		report_state(report, &(struct notice){.state = STATE_WAITING, .reason = verdict->reason},
		             "%s", verdict->reason);
		*wake = earlier(*wake, now + LOCK_INTERVAL);
	}
	return 0;
}

int guard_look(struct guard *guard, struct deadline deadline, struct verdict *verdict, struct error *err)
{
	msec_t unused = NEVER;

	if (guard->session->client) {
		ask_again(guard);
		if (sync_pods(guard, deadline, err) < 0)
			return -1;
	}
	if (decide(guard, deadline, verdict, &unused, err) < 0)
		return -1;
	guard->clear_reported &= verdict->kind == VERDICT_OK;
	return 0;
}

int guard_wait(struct guard *guard, struct deadline deadline, struct verdict *verdict, struct error *err)
{
	struct report *report = guard->session->report;
	bool online = guard->session->client != NULL;

	guard->pods.watch.fresh = false;
	*verdict = (struct verdict){.kind = VERDICT_OK};
	for (;;) {
		msec_t wake = deadline.at;

		if (online && sync_pods(guard, deadline, err) < 0) {
			if (!watch_ran_out_of_time(&guard->pods.watch, deadline, err))
				return -1;
			break;
		}
		if (decide(guard, deadline, verdict, &wake, err) < 0)
			return -1;

		/* A watch can be silent about a new pod, so only a consistent list may say "clear". */
		if (verdict->kind == VERDICT_OK && online && !is_fresh(guard)) {
			ask_again(guard);
			continue;
		}
		if (verdict->kind != VERDICT_BLOCKED) {
			report_progress(report, NULL, 0);
			return 0;
		}

		guard->clear_reported = false;
		if (deadline_passed(deadline))
			break;
		report_progress(report, verdict->reason, deadline.at);
		if (online && arm_pods(guard, deadline, &wake, err) < 0)
			return -1;
		if (loop_wait(wake, err) < 0)
			return -1;
	}

	report_progress(report, NULL, 0);
	if (verdict->kind == VERDICT_OK) {
		verdict_set(verdict, VERDICT_BLOCKED,
		            "there was no time left for a last look at the installer pods");
		verdict_advise(verdict, "Run again, with a longer --timeout");
	}
	if (deadline_length(deadline) > 0)
		verdict_prefix(verdict, "gave up after %s", duration_text(deadline_length(deadline)).text);
	return 0;
}

int guard_judge_disk(struct guard *guard, const struct store *store, const struct snapshot *snapshot,
                     struct verdict *verdict, struct error *err)
{
	bool changed;

	if (note_writes(guard, store, &changed, err) < 0)
		return -1;

	*verdict = (struct verdict){.kind = VERDICT_OK};
	bool settled = monotonic_now() >= quiet_settles_at(&guard->quiet, guard->rules.timing.settle);
	if (settled && !supersession_applies(&guard->supersession, snapshot))
		return 0;
	verdict_set(verdict, VERDICT_BLOCKED, "another installer changed %s just before us",
	            guard->rules.static_pod);
	verdict_advise(verdict, "Run again");
	return 0;
}

void guard_report_clear(struct guard *guard)
{
	bool saw_installers = guard->session->client || guard->sandboxes.seen;

	if (saw_installers && !guard->clear_reported)
		check_report_clear(guard->session->report, &guard->installers);
	guard->clear_reported = true;
}
