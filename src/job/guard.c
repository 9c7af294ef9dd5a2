#include "guard/job/guard.h"

#include "guard/kube/actions.h"

#define PROBE_INTERVAL 100

void guard_clear(struct guard *guard)
{
	pod_watch_clear(&guard->watch);
	installer_list_clear(&guard->installers);
	*guard = (struct guard){0};
}

void guard_note(struct guard *guard, msec_t happened_at, const char *sign)
{
	quiet_note(&guard->quiet, happened_at, (struct instant){monotonic_now(), wall_now()}, sign);
}

bool guard_is_settled(const struct guard *guard)
{
	return monotonic_now() >= quiet_settles_at(&guard->quiet, guard->rules.settle);
}

const struct pod *guard_own_pod(const struct guard *guard)
{
	const char *name = guard->rules.claim.own_pod;

	return name ? pod_set_find(&guard->watch.pods, guard->session->namespace, name) : NULL;
}

static void on_change(void *context, const struct pod *before, const struct pod *after)
{
	struct guard *guard = context;
	const struct pod *pod = after ?: before;
	AUTO(buffer_clear) struct buffer sign = {0};

	if (streq(pod->name, guard->rules.claim.own_pod) && before &&
	    (!after || !streq(before->uid, after->uid)))
		guard->own_pod_deleted = true;
	/* The removal of a pod that had ended is housekeeping. */
	bool removal = before && (!after || (after->deleted_at && streq(before->uid, after->uid)));
	if (!installer_disturbs(&guard->rules.claim, pod) ||
	    (removal && installer_terminated(before, &sign) && installer_terminated(pod, &sign)))
		return;
	buffer_truncate(&sign, 0);
	buffer_printf(&sign, "installer pod %s %s", pod->name, after ? "was active" : "vanished while live");
	/* Timestamps are cut to the second, so the activity may have been up to a second later. */
	guard_note(guard, guard->watch.listed ? wall_now() : pod->newest_timestamp + SECONDS(1), sign.data);
}

/* Our pod is missing from the list: it was deleted before we looked, or the list is not the right one. */
static int find_own_pod(struct guard *guard, struct error *err)
{
	const struct session *session = guard->session;
	const struct pod_query query = {.namespace = session->namespace, .name = guard->rules.claim.own_pod};
	AUTO(pod_set_clear) struct pod_set found = {0};
	const struct pod_sink sink = pod_set_sink(&found);

	if (pod_list(session->client, &query, &sink, NULL, err) < 0)
		return -1;
	guard->own_pod_deleted |= found.count == 0 || found.items[0]->deleted_at;
	if (found.count == 0 || streq(found.items[0]->node, session->node))
		return 0;
	error_set(err, FAILURE_INPUT, "our own pod %s is on node %s, not %s", query.name,
	          found.items[0]->node ?: "(none)", session->node);
	return fail_advising(err, "Correct --node, NODE_NAME or POD_NAME");
}

static int check_identity(struct guard *guard, struct error *err)
{
	const struct session *session = guard->session;
	const char *own_name = guard->rules.claim.own_pod;
	const struct pod *own = guard_own_pod(guard);
	struct attempt attempt;

	/* A mistyped node or namespace also gives an empty list. */
	if (!guard->names_checked && guard->watch.pods.count == 0 &&
	    kube_check_exists(session->client, session->node, session->namespace, err) < 0)
		return -1;
	guard->names_checked = true;
	/* Any other kind of pod may well be in another namespace. */
	attempt_parse(own_name, session->node, &attempt);
	if (!own && attempt.revision != NO_REVISION && guard->watch.fresh && find_own_pod(guard, err) < 0)
		return -1;
	if (!guard->own_pod_deleted && !(own && own->deleted_at))
		return 0;
	report_blame(session->report, NULL, own_name);
	error_set(err, FAILURE_GENERAL,
	          "our own pod %s (POD_NAME) in namespace %s was deleted, so nothing was changed", own_name,
	          session->namespace);
	return fail_advising(err, "Leave the node to the installer pod that replaces it");
}

static int judge_pods(struct guard *guard, struct error *err)
{
	struct report *report = guard->session->report;

	installer_list_take(&guard->installers, &guard->rules.claim, &guard->watch.pods, NULL);
	if (check_identity(guard, err) < 0)
		return -1;
	if (installer_list_conclude(&guard->installers, &guard->rules.claim, report, err) == 0)
		return 1;
	if (err->code != FAILURE_BLOCKED)
		return -1;
	guard->obstacle = *err;
	ARRAY_FOREACH (pod, guard->installers.pods)
		if (pod->verdict == INSTALLER_BLOCKING)
			report_state(report,
			             &(struct notice){
			                     .state = STATE_WAITING, .pod = pod->name, .reason = pod->reason},
			             "for %s: %s", pod->name, pod->reason);
	return 0;
}

static bool judge_time(struct guard *guard, msec_t *wake)
{
	msec_t settled_at = quiet_settles_at(&guard->quiet, guard->rules.settle);
	msec_t earliest = guard->session->started + guard->rules.min_wait, now = monotonic_now();

	if (now >= later(settled_at, earliest))
		return true;
	*wake = earlier(*wake, later(settled_at, earliest));
	if (settled_at > earliest)
		error_set(&guard->obstacle, FAILURE_BLOCKED, "the node has not been quiet for %s since %s",
		          duration_text(guard->rules.settle).text, guard->quiet.sign);
	else
		error_set(&guard->obstacle, FAILURE_BLOCKED, "--min-wait=%s has not passed",
		          duration_text(guard->rules.min_wait).text);
	error_advise(&guard->obstacle, "Run again, with a longer --timeout or a shorter --settle");
	report_state(guard->session->report,
	             &(struct notice){.state = STATE_SETTLING, .reason = guard->obstacle.message},
	             "%s; %s to go", guard->obstacle.message,
	             duration_text(later(settled_at, earliest) - now).text);
	return false;
}

static int judge_host(struct guard *guard, msec_t *wake, struct error *err)
{
	if (!guard->host.probe || guard->host.probe(guard->host.context, err) == 0)
		return 1;
	if (err->code != FAILURE_BLOCKED)
		return -1;
	guard->obstacle = *err;
	*wake = earlier(*wake, monotonic_now() + PROBE_INTERVAL);
	report_state(guard->session->report, &(struct notice){.state = STATE_WAITING, .reason = err->message},
	             "%s", err->message);
	return 0;
}

static int judge(void *context, const struct pod_set *pods, msec_t *wake, struct error *err)
{
	struct guard *guard = context;
	struct session *session = guard->session;

	(void)pods;
	report_next_look(session->report);

	int clear = session->client ? judge_pods(guard, err) : 1;
	if (clear < 0 || (guard->host.observe && guard->host.observe(guard->host.context, err) < 0))
		return -1;
	if (clear)
		clear = judge_time(guard, wake) ? judge_host(guard, wake, err) : 0;
	guard->clear_reported &= clear > 0;
	report_progress(session->report, clear ? NULL : guard->obstacle.message, session->deadline);
	return clear;
}

static void prepare_watch(struct guard *guard)
{
	const struct session *session = guard->session;

	if (guard->watch.client)
		return;
	guard->watch = session_watch(session, (struct pod_query){.namespace = session->namespace,
	                                                         .labels = INSTALLER_SELECTOR,
	                                                         .node = session->node});
	guard->watch.on_change = on_change;
	guard->watch.context = guard;
}

int guard_look(struct guard *guard, struct error *err)
{
	msec_t wake = NEVER;

	prepare_watch(guard);
	if (guard->session->client && pod_watch_refresh(&guard->watch, err) < 0)
		return -1;
	guard->watch.changed = false;
	return judge(guard, NULL, &wake, err);
}

static int wait_offline(struct guard *guard, struct error *err)
{
	for (;;) {
		msec_t wake = guard->session->deadline;
		int clear = judge(guard, NULL, &wake, err);

		if (clear != 0 || monotonic_now() >= guard->session->deadline)
			return clear;
		if (session_sleep(guard->session, wake, err) < 0)
			return -1;
	}
}

int guard_wait(struct guard *guard, struct error *err)
{
	struct session *session = guard->session;

	prepare_watch(guard);
	guard->watch.fresh = false;

	int clear = session->client ? pod_watch_until(&guard->watch, session->deadline, judge, guard, err)
	                            : wait_offline(guard, err);
	report_progress(session->report, NULL, 0);
	if (clear != 0)
		return clear < 0 ? -1 : 0;
	if (!guard->obstacle.code) {
		error_set(&guard->obstacle, FAILURE_BLOCKED,
		          "there was no time left for a last look at the installer pods");
		error_advise(&guard->obstacle, "Run again, with a longer --timeout");
	}
	*err = guard->obstacle;
	return session->timeout ? fail_within(err, "gave up after %s", duration_text(session->timeout).text)
	                        : -1;
}

void guard_report_clear(struct guard *guard)
{
	if (guard->session->client && !guard->clear_reported)
		installer_list_report_clear(&guard->installers, guard->session->report);
	guard->clear_reported = true;
}
