/*
 * Works in rounds: observe the gated pods and the evidence, judge pods, release those that pass, and wait.
 *
 * A round judges every pod when the evidence has changed, and otherwise only the pods that have. So the work
 * is linear in the number of events. Each pod that passes is judged on evidence of its own: see
 * prechecks_judge().
 */
#include "guard/job/pods/ungate.h"

#include "guard/kube/actions.h"
#include "guard/kube/names.h"
#include "guard/policy/pods/gate.h"
#include "prechecks.h"

/* The service has no deadline, so each of its steps gets this long. */
#define STEP_TIME SECONDS(30)
#define WATCH_RENEWAL MINUTES(4)

/* It must stay in place. */
struct ungater {
	struct session *session;
	const struct ungate_request *request;
	struct watch_options watch_options;
	/* A single run has a deadline and keeps its outcomes. For the service, both are NULL. */
	const struct deadline *deadline;
	struct outcomes *outcomes;

	/* The Node's hostname label, or NULL. */
	char *hostname;
	/* The pods that have our gate, and are pinned to this node or to none. */
	struct pod_watch gated;
	struct prechecks checks;

	/* The pods that have come or changed since the last round, each as "namespace/name". */
	struct strings changed;
	/* How many more changes there may be before a round must judge every pod. */
	size_t changes_allowed;

	/* After a patch that failed: when to list and judge again, or NEVER; and the pause before that. */
	msec_t retry_at;
	msec_t pause;
	/* The last patch of this round that was refused, and the last that got no answer. Their code may be
	 * 0. */
	struct error refusal;
	struct error unanswered;
};

static void ungater_open(struct ungater *ungater, struct session *session,
                         const struct ungate_request *request, msec_t watch_renewal)
{
	const struct awaiting awaiting = {
	        .session = session,
	        .watch_options = {.poll_interval = session->poll_interval, .renewal = watch_renewal},
	        .ready_for = request->ready_for,
	};

	*ungater = (struct ungater){
	        .session = session,
	        .request = request,
	        .watch_options = awaiting.watch_options,
	        .retry_at = NEVER,
	};
	prechecks_open(&ungater->checks, &awaiting);
}

static void ungater_clear(struct ungater *ungater)
{
	prechecks_clear(&ungater->checks);
	pod_watch_clear(&ungater->gated);
	strings_clear(&ungater->changed);
	free(ungater->hostname);
}

static struct deadline step_deadline(const struct ungater *ungater)
{
	if (ungater->deadline)
		return *ungater->deadline;
	return deadline_in(STEP_TIME);
}

/* Observe. */

static bool concerns_us(void *context, const struct pod *pod)
{
	const struct ungater *ungater = context;
	size_t index;

	if (pod->deleted_at || !gate_find(pod, ungater->request->gate, &index))
		return false;
	return gate_is_pinned(pod, ungater->session->node, ungater->hostname) || gate_is_unpinned(pod);
}

static void count_change(struct ungater *ungater)
{
	if (ungater->changes_allowed > 0)
		ungater->changes_allowed--;
}

static void on_pod_change(void *context, const struct pod *before, const struct pod *after)
{
	struct ungater *ungater = context;

	(void)before;
	count_change(ungater);
	if (after && ungater->changes_allowed > 0)
		ARRAY_APPEND(ungater->changed, xformat("%s/%s", after->namespace, after->name));
}

static int watch_gated_pods(struct ungater *ungater, struct deadline deadline, struct error *err)
{
	struct session *session = ungater->session;
	const struct query unscheduled = {.namespace = session->namespace, .node = ""};
	const struct pod_observer observer = {
	        .keep = concerns_us, .changed = on_pod_change, .context = ungater};
	bool forbidden;

	if (kube_node_hostname(session->client, session->node, deadline, &ungater->hostname, &forbidden,
	                       err) < 0)
		return -1;
	if (kube_check_exists(session->client, NULL, session->namespace, deadline, err) < 0)
		return -1;
	if (forbidden)
		report_warning(session->report,
		               "pods pinned by " HOSTNAME_LABEL " keep their gate: we may not get nodes %s",
		               session->node);
	pod_watch_open(&ungater->gated, session->client, &unscheduled, &ungater->watch_options, &observer);
	return 0;
}

static int observe(struct ungater *ungater, struct error *err)
{
	struct deadline deadline = step_deadline(ungater);

	if (!ungater->gated.watch.client && watch_gated_pods(ungater, deadline, err) < 0)
		return -1;
	if (monotonic_now() >= ungater->retry_at) {
		ungater->retry_at = NEVER;
		ungater->changes_allowed = 0;
		watch_ask_again(&ungater->gated.watch);
	}
	if (watch_sync(&ungater->gated.watch, deadline, err) < 0)
		return -1;
	return prechecks_observe(&ungater->checks, deadline, err);
}

/* Decide and act. */

static void conclude(struct ungater *ungater, const struct gate_removal *pod, enum state state,
                     const char *reason)
{
	const struct notice notice = {
	        .state = state, .namespace = pod->namespace, .pod = pod->name, .reason = reason};

	outcome_report(ungater->session->report, &notice);
	if (ungater->outcomes)
		outcomes_add(ungater->outcomes, &notice);
}

/* The watch will tell us the same, but the next round may come first. */
static void forget(struct ungater *ungater, const struct gate_removal *removal)
{
	const struct pod *known = pod_set_find(&ungater->gated.pods, removal->namespace, removal->name);

	if (known && streq(known->version, removal->version)) {
		pod_set_remove(&ungater->gated.pods, known);
		count_change(ungater);
	}
}

/* A patch that fails leaves its pod for a later round, so that it cannot keep the others gated. */
static int release(struct ungater *ungater, const struct gate_removal *removal, const char *reason,
                   struct deadline deadline, struct error *err)
{
	struct gate_answer answer;

	if (kube_remove_gate(ungater->session->client, removal, deadline, &answer, err) < 0)
		return -1;

	const char *obstacle = answer.problem.message;
	switch (answer.result) {
	case GATE_REMOVED:
		forget(ungater, removal);
		conclude(ungater, removal, STATE_RELEASED, reason);
		return 0;
	case GATE_POD_GONE:
		forget(ungater, removal);
		return 0;
	case GATE_POD_CHANGED:
		obstacle = "the pod changed under our patch";
		break;
	case GATE_REFUSED:
		ungater->refusal = answer.problem;
		break;
	case GATE_UNANSWERED:
		ungater->unanswered = answer.problem;
		break;
	}

	AUTO_FREE char *why = xformat("%s, but %s", reason, obstacle);
	conclude(ungater, removal, STATE_WAITING, why);
	if (ungater->retry_at == NEVER)
		ungater->retry_at = monotonic_now() + retry_back_off(&ungater->pause, deadline);

	if (answer.result != GATE_UNANSWERED)
		return 0;
	/* A server that is overloaded says how long to leave it alone. */
	deadline = deadline_for_requests(deadline);
	if (loop_sleep(earlier(monotonic_now() + answer.retry_after, deadline.at), err) < 0)
		return -1;
	if (!deadline_passed(deadline))
		return 0;
	*err = answer.problem;
	return -1;
}

static int handle_pod(struct ungater *ungater, const struct pod *pod, struct error *err)
{
	AUTO(arena_clear) struct arena arena = {0};
	struct deadline deadline = step_deadline(ungater);
	struct verdict verdict;

	if (gate_is_unpinned(pod) && !gate_is_pinned(pod, ungater->session->node, ungater->hostname)) {
		report_warning(
		        ungater->session->report,
		        "%s/%s has the gate %s but is pinned to no single node, so no node will lift it; give it a node selector for " HOSTNAME_LABEL
		        ", or remove the gate",
		        pod->namespace, pod->name, ungater->request->gate);
		return 0;
	}

	/* These are copies, because the watch may free the pod during any request. */
	const char *after = arena_strdup(&arena, pod->annotations.after);
	struct gate_removal removal = {
	        .namespace = arena_strdup(&arena, pod->namespace),
	        .name = arena_strdup(&arena, pod->name),
	        .uid = arena_strdup(&arena, pod->uid),
	        .version = arena_strdup(&arena, pod->version),
	        .gate = ungater->request->gate,
	};
	gate_find(pod, removal.gate, &removal.index);

	if (prechecks_judge(&ungater->checks, removal.namespace, after, deadline, &verdict, err) < 0)
		return -1;
	if (verdict.kind != VERDICT_OK)
		conclude(ungater, &removal, STATE_WAITING, verdict.reason);
	else if (ungater->session->dry_run)
		conclude(ungater, &removal, STATE_WOULD_RELEASE, verdict.reason);
	else
		return release(ungater, &removal, verdict.reason, deadline, err);
	return 0;
}

/* Handles each of the named pods once, as it is when its turn comes. */
static int handle_pods(struct ungater *ungater, struct strings *names, struct error *err)
{
	strings_sort(names);
	for (size_t i = 0; i < names->count; i++) {
		if (i > 0 && streq(names->items[i], names->items[i - 1]))
			continue;

		AUTO_FREE char *both = xstrdup(names->items[i]);
		char *name = both;
		const char *namespace = strsep(&name, "/");
		const struct pod *pod = pod_set_find(&ungater->gated.pods, namespace, name);
		if (pod && handle_pod(ungater, pod, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * This also lets the report and the checks forget the pods that have left. So it is done again after as many
 * changes as there are pods, which bounds our memory and only doubles the work.
 */
static int handle_every_pod(struct ungater *ungater, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	ARRAY_FOREACH (pod, ungater->gated.pods)
		ARRAY_APPEND(names, xformat("%s/%s", (*pod)->namespace, (*pod)->name));
	strings_clear(&ungater->changed);
	ungater->changes_allowed = names.count + 1;
	ungater->checks.news = false;
	ungater->refusal.code = FAILURE_NONE;
	ungater->unanswered.code = FAILURE_NONE;
	report_next_look(ungater->session->report);

	if (handle_pods(ungater, &names, err) < 0)
		return -1;
	prechecks_drop_unused(&ungater->checks);
	if (ungater->retry_at == NEVER)
		ungater->pause = 0;
	return 0;
}

static bool must_judge_every_pod(const struct ungater *ungater)
{
	return ungater->checks.news || ungater->changes_allowed == 0;
}

/* Wait. */

static int wait_for_news(struct ungater *ungater, msec_t until, struct error *err)
{
	struct deadline deadline = step_deadline(ungater);
	msec_t wake = earlier(until, ungater->retry_at);

	if (watch_arm(&ungater->gated.watch, deadline, &wake, err) < 0)
		return -1;
	if (prechecks_arm(&ungater->checks, deadline, &wake, err) < 0)
		return -1;
	/* The round's own requests may have brought news. */
	if (must_judge_every_pod(ungater))
		wake = 0;
	return loop_wait(wake, err);
}

int ungate_once(struct session *session, const struct ungate_request *request, struct deadline deadline,
                struct outcomes *outcomes, struct error *err)
{
	AUTO(ungater_clear) struct ungater ungater = {0};

	ungater_open(&ungater, session, request, 0);
	ungater.deadline = &deadline;
	ungater.outcomes = outcomes;

	for (;;) {
		if (observe(&ungater, err) < 0)
			return -1;
		outcomes_keep_only(outcomes, STATE_RELEASED);
		if (handle_every_pod(&ungater, err) < 0)
			return -1;
		if (ungater.refusal.code) {
			*err = ungater.refusal;
			return -1;
		}

		bool can_retry = ungater.retry_at < deadline_for_requests(deadline).at;
		if (!can_retry && prechecks_due(&ungater.checks) >= deadline.at)
			break;
		if (wait_for_news(&ungater, deadline_for_requests(deadline).at, err) < 0)
			return -1;
	}

	if (!ungater.unanswered.code)
		return 0;
	*err = ungater.unanswered;
	return -1;
}

static int serve_round(struct ungater *ungater, struct error *err)
{
	const struct session *session = ungater->session;

	if (observe(ungater, err) < 0)
		return -1;
	if (must_judge_every_pod(ungater)) {
		if (handle_every_pod(ungater, err) < 0)
			return -1;
	} else {
		AUTO(strings_clear) struct strings changed = TAKE(ungater->changed);

		if (handle_pods(ungater, &changed, err) < 0)
			return -1;
	}

	if (ungater->refusal.code) {
		report_warning(session->report, "%s. %s", ungater->refusal.message, ungater->refusal.advice);
		report_status(ungater->refusal.message);
		return 0;
	}

	size_t waiting = ungater->gated.pods.count;
	AUTO_FREE char *status =
	        xformat("watching: %zu gated pod%s on node %s", waiting, plural(waiting), session->node);
	report_status(status);
	return 0;
}

int ungate_watch(struct session *session, const struct ungate_request *request, struct error *err)
{
	AUTO(ungater_clear) struct ungater ungater = {0};
	msec_t pause = 0;

	ungater_open(&ungater, session, request, WATCH_RENEWAL);

	/* A mistyped name or a missing right should fail the unit. An API server that is down should not. */
	struct deadline start = step_deadline(&ungater);
	int result = serve_round(&ungater, err);
	if (result < 0 && (err->code != FAILURE_API || !deadline_passed(start)))
		return -1;
	report_ready();

	for (;;) {
		if (result == 0) {
			pause = 0;
			result = wait_for_news(&ungater, NEVER, err);
		}
		if (result < 0) {
			if (err->code >= FAILURE_SIGNAL)
				return -1;
			report_warning(session->report, "%s", err->message);
			report_status(err->message);
			/* The round may have stopped half way. */
			ungater.changes_allowed = 0;
			if (loop_sleep(monotonic_now() + retry_back_off(&pause, start), err) < 0)
				return -1;
		}
		result = serve_round(&ungater, err);
	}
}
