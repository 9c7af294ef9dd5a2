#include "guard/job/ungate.h"

#include "guard/base/file.h"
#include "guard/job/prechecks.h"
#include "guard/kube/actions.h"
#include "guard/kube/names.h"
#include "guard/observe/disk_watch.h"

#define ROUND_BUDGET SECONDS(30)
#define WATCH_RENEWAL MINUTES(4)

struct ungater {
	struct session *session;
	const struct ungate_request *request;
	struct outcomes *outcomes;
	char *hostname;
	struct pod_watch gated;
	struct prechecks checks;
	struct disk_watch disk;

	/* Of the last round. */
	struct pod_watches watches;
	bool conflicted;
	struct error refusal; /* of a patch */
	msec_t pause;
};

static void ungater_clear(struct ungater *ungater)
{
	prechecks_clear(&ungater->checks);
	pod_watch_clear(&ungater->gated);
	free(ungater->hostname);
	free(ungater->watches.items);
	disk_watch_clear(&ungater->disk);
}

static struct ungater ungater_new(struct session *session, const struct ungate_request *request,
                                  struct outcomes *outcomes)
{
	return (struct ungater){.session = session,
	                        .request = request,
	                        .outcomes = outcomes,
	                        .checks = {.session = session,
	                                   .watch_options = {.poll_interval = session->poll_interval},
	                                   .layout = request->layout,
	                                   .ready_for = request->ready_for}};
}

static bool is_ours(void *context, const struct pod *pod)
{
	const struct ungater *ungater = context;
	size_t index;

	return !pod->deleted_at && gate_find(pod, ungater->request->gate, &index) &&
	       gate_is_pinned(pod, ungater->session->node, ungater->hostname);
}

static int sync_gated_pods(struct ungater *ungater, struct error *err)
{
	struct session *session = ungater->session;
	bool forbidden;

	struct deadline deadline = ungater->checks.deadline;

	if (ungater->gated.watch.client)
		return watch_sync(&ungater->gated.watch, deadline, err);
	if (kube_node_hostname(session->client, session->node, deadline, &ungater->hostname, &forbidden,
	                       err) < 0 ||
	    (session->namespace &&
	     kube_check_exists(session->client, NULL, session->namespace, deadline, err) < 0))
		return -1;
	if (forbidden)
		report_warning(session->report,
		               "pods pinned by " HOSTNAME_LABEL " keep their gate: we may not get nodes %s",
		               session->node);
	pod_watch_open(&ungater->gated, session->client,
	               &(struct query){.namespace = session->namespace, .node = ""},
	               &ungater->checks.watch_options,
	               &(struct pod_observer){.keep = is_ours, .context = ungater});
	return watch_sync(&ungater->gated.watch, deadline, err);
}

/* A copy, because the watch goes on changing its pods during any request. */
struct gated_pod {
	struct gate_removal removal;
	const char *after;
};

static int check(struct ungater *ungater, const struct gated_pod *pod, struct buffer *reason,
                 struct error *err)
{
	struct prerequisite wanted;

	if (!pod->after)
		return precheck_installers(&ungater->checks, pod->removal.namespace, reason, err);
	if (prerequisite_parse(pod->after, &wanted))
		return precheck_revision(&ungater->checks, &wanted, reason, err);
	buffer_printf(reason, "the annotation installer-guard/after is \"%.100s\", not <pod>=<revision>",
	              pod->after);
	return 0;
}

static void forget(struct ungater *ungater, const struct gate_removal *removal)
{
	const struct pod *known = pod_set_find(&ungater->gated.pods, removal->namespace, removal->name);

	if (known && streq(known->version, removal->version))
		pod_set_remove(&ungater->gated.pods, known);
}

/* Returns the state. One pod's refusal must not keep the others gated. */
static int release(struct ungater *ungater, const struct gate_removal *removal, struct buffer *reason,
                   struct error *err)
{
	struct client *client = ungater->session->client;
	int answer = kube_remove_gate(client, removal, ungater->checks.deadline, err);

	if (answer == ANSWER_OK || answer == ANSWER_NOT_FOUND) {
		forget(ungater, removal);
		return answer == ANSWER_OK ? STATE_RELEASED : STATE_GONE;
	}
	if (answer < 0 &&
	    (err->code != FAILURE_API || deadline_passed(deadline_for_requests(ungater->checks.deadline))))
		return -1;
	if (answer < 0)
		ungater->refusal = *err;
	ungater->conflicted |= answer > 0;
	buffer_printf(reason, ", but %s", answer < 0 ? err->message : "the pod changed under our patch");
	return STATE_WAITING;
}

static int handle(struct ungater *ungater, const struct gated_pod *pod, struct error *err)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	int passed = check(ungater, pod, &reason, err);

	if (passed < 0)
		return -1;

	int state = !passed                     ? STATE_WAITING
	            : ungater->session->dry_run ? STATE_WOULD_RELEASE
	                                        : release(ungater, &pod->removal, &reason, err);
	if (state >= 0 && state != STATE_GONE)
		outcomes_add(ungater->outcomes, ungater->session->report,
		             &(struct notice){(enum state)state, pod->removal.namespace, pod->removal.name,
		                              reason.data});
	return state < 0 ? -1 : 0;
}

static void watch_disk(struct ungater *ungater)
{
	struct error err;

	if (disk_watch_arm(&ungater->disk, ungater->request->layout, &err) == 0)
		return;
	report_warning(ungater->session->report, "%s; polling instead", err.message);
	ungater->checks.wake = monotonic_now() + ungater->session->poll_interval;
}

static int handle_all(struct ungater *ungater, struct error *err)
{
	AUTO(arena_clear) struct arena arena = {0};
	size_t count = ungater->gated.pods.count;
	struct gated_pod *copies = arena_alloc(&arena, count, sizeof *copies);

	for (size_t i = 0; i < count; i++) {
		const struct pod *pod = ungater->gated.pods.items[i];

		copies[i] =
		        (struct gated_pod){{arena_strdup(&arena, pod->namespace),
		                            arena_strdup(&arena, pod->name), arena_strdup(&arena, pod->uid),
		                            arena_strdup(&arena, pod->version), ungater->request->gate, 0},
		                           arena_strdup(&arena, pod->annotations.after)};
		gate_find(pod, ungater->request->gate, &copies[i].removal.index);
	}
	for (size_t i = 0; i < count; i++)
		if (handle(ungater, &copies[i], err) < 0)
			return -1;
	return 0;
}

static int run_round(struct ungater *ungater, bool as_service, struct error *err)
{
	report_next_look(ungater->session->report);
	prechecks_begin_round(&ungater->checks);
	ungater->conflicted = false;
	ungater->refusal.code = FAILURE_NONE;
	if (as_service)
		watch_disk(ungater);
	if (sync_gated_pods(ungater, err) < 0 || handle_all(ungater, err) < 0)
		return -1;
	ungater->watches.count = 0;
	ARRAY_APPEND(ungater->watches, &ungater->gated.watch);
	prechecks_end_round(&ungater->checks, &ungater->watches);
	if (ungater->conflicted || ungater->refusal.code)
		ungater->gated.watch.list_due =
		        earlier(ungater->gated.watch.list_due,
		                monotonic_now() + retry_back_off(&ungater->pause, ungater->checks.deadline));
	else
		ungater->pause = 0;
	return 0;
}

static int wait_for_change(struct ungater *ungater, msec_t until, struct error *err)
{
	until = earlier(until, ungater->checks.wake);
	ARRAY_FOREACH (watch, ungater->watches)
		if (watch_arm(*watch, ungater->checks.deadline, &until, err) < 0)
			return -1;
	return loop_wait(until, err);
}

/* What was released stays so; all else is decided again. */
static void keep_released(struct outcomes *outcomes)
{
	size_t kept = 0;

	ARRAY_FOREACH (notice, outcomes->pods)
		if (notice->state == STATE_RELEASED)
			outcomes->pods.items[kept++] = *notice;
	outcomes->pods.count = kept;
}

int ungate_once(struct session *session, const struct ungate_request *request, struct deadline deadline,
                struct outcomes *outcomes, struct error *err)
{
	AUTO(ungater_clear) struct ungater ungater = ungater_new(session, request, outcomes);

	ungater.checks.deadline = deadline;
	for (;; keep_released(outcomes)) {
		if (run_round(&ungater, false, err) < 0)
			return -1;
		if (ungater.refusal.code) {
			*err = ungater.refusal;
			return -1;
		}
		if ((ungater.conflicted ? ungater.gated.watch.list_due : ungater.checks.wake) >= deadline.at)
			return 0;
		if (wait_for_change(&ungater, deadline.at, err) < 0)
			return -1;
	}
}

static int serve_round(struct ungater *ungater, struct error *err)
{
	struct session *session = ungater->session;

	ungater->checks.deadline = deadline_in(ROUND_BUDGET);
	outcomes_clear(ungater->outcomes);
	if (run_round(ungater, true, err) < 0)
		return -1;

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

int ungate_watch(struct session *session, const struct ungate_request *request, struct outcomes *outcomes,
                 struct error *err)
{
	AUTO(ungater_clear) struct ungater ungater = ungater_new(session, request, outcomes);
	msec_t pause = 0;

	ungater.checks.watch_options.renewal = WATCH_RENEWAL;
	for (bool started = false;; started = true) {
		int result = serve_round(&ungater, err);

		if (result < 0 && !started &&
		    (err->code != FAILURE_API || !deadline_passed(ungater.checks.deadline)))
			return -1;
		if (!started)
			report_ready();
		if (result == 0 && wait_for_change(&ungater, NEVER, err) == 0) {
			pause = 0;
			continue;
		}
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		report_warning(session->report, "%s", err->message);
		report_status(err->message);
		if (loop_sleep(monotonic_now() + retry_back_off(&pause, ungater.checks.deadline), err) < 0)
			return -1;
	}
}
