/* It asks `status` before each restart, so it leaves alone a pod that has meanwhile restarted by itself. */
#include "commands/restart_stale.h"

#include "cli/output.h"
#include "guard/base/loop.h"
#include "guard/job/change/in_place.h"
#include "guard/job/status/status.h"

/* An API server that has failed for its old certificates may be on its way up with the new ones. */
#define SERVER_PATIENCE MINUTES(2)
#define PAUSE SECONDS(3)

/* Each restart opens the sources anew, and may settle on a namespace. */
static void reset_session(struct invocation *invocation)
{
	session_clear(&invocation->session);
	invocation->session.namespace = invocation->common.namespace;
	invocation->report.namespace = invocation->common.namespace;
}

/* A pod that is down has nothing to lose, and the restart of one that works needs the API server. */
static int urgency(const struct node_status *status, const struct pod_status *pod)
{
	const enum program program = pod->component.program;

	if (program == PROGRAM_ETCD && pod_state_is_trouble(pod->run.on_node))
		return -2;
	if (program == PROGRAM_API_SERVER &&
	    (pod_state_is_trouble(pod->run.on_node) || status->cluster_unreachable))
		return -1;
	return start_order(pod);
}

static const struct pod_status *most_urgent(const struct node_status *status, const struct strings *done)
{
	const struct pod_status *next = NULL;

	ARRAY_FOREACH (pod, status->pods)
		if ((*pod)->newer_certificate && !strings_contain(done, (*pod)->snapshot.name) &&
		    (!next || urgency(status, *pod) < urgency(status, next)))
			next = *pod;
	return next;
}

static int look(struct invocation *invocation, struct node_status *status, struct error *err)
{
	const struct change_options *options = invocation->options;
	const struct status_request request = {.layout = &invocation->layout, .offline = options->offline};

	if (status_gather(&invocation->session, &request, status, err) < 0)
		return -1;
	if (status->runtime_problem.code)
		*err = status->runtime_problem;
	else if (status->pods.count == 0 || session_require_runtime(&invocation->session, err) == 0)
		return 0;
	return fail_within(err, "only the container runtime knows when each pod started");
}

static bool can_restart_in_place(struct invocation *invocation, const char *pod)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};

	return disk_read(&invocation->layout, pod, &disk, &ignored) == 0 &&
	       in_place_check(&invocation->session, &disk, &ignored) == 0;
}

/* Sets `*name` to the next pod to restart, or to NULL. The caller frees it. */
static int find_next(struct invocation *invocation, const struct strings *done, char **name, bool *saw_outage,
                     struct error *err)
{
	const struct deadline patience = deadline_in(earlier(invocation->common.timeout, SERVER_PATIENCE));

	for (;;) {
		AUTO(status_clear) struct node_status status = {0};

		if (look(invocation, &status, err) < 0)
			return -1;

		const struct pod_status *next = most_urgent(&status, done);
		*saw_outage |= status.cluster_unreachable;
		if (!next)
			return 0;
		if (!status.cluster_unreachable || urgency(&status, next) < 0 || deadline_passed(patience)) {
			report_detail(&invocation->report, 0, "%s is older than %s", next->snapshot.name,
			              next->newer_certificate);
			*name = xstrdup(next->snapshot.name);
			return 0;
		}
		report_next_look(&invocation->report);
		report_state(&invocation->report, &(struct notice){.state = STATE_WAITING},
		             "for the API server, before %s is restarted", next->snapshot.name);
		if (loop_sleep(monotonic_now() + PAUSE, err) < 0)
			return -1;
	}
}

static int restart_each(struct invocation *invocation, change_function *restart, struct strings *done,
                        enum state *state, struct error *err)
{
	struct change_options *options = invocation->options;
	const bool asked_in_place = options->in_place;
	bool saw_outage = false;

	for (;;) {
		AUTO_FREE char *pod = NULL;
		AUTO(disk_clear) struct disk disk = {0};
		AUTO(apply_clear) struct apply apply = {0};

		reset_session(invocation);
		if (find_next(invocation, done, &pod, &saw_outage, err) < 0)
			return -1;
		if (!pod)
			return 0;

		/* A kubelet that started during the outage would drop the old pod for a new manifest, and
		 * start no other. */
		options->in_place = asked_in_place || (saw_outage && can_restart_in_place(invocation, pod));

		reset_session(invocation);
		if (restart(invocation, &pod, &disk, &apply, err) < 0)
			return -1;
		if (invocation->verdict.kind != VERDICT_OK)
			return 0;
		if (!invocation->json && apply.install.committed)
			print_changes(invocation, pod, &apply.install.commit);
		strings_add(done, pod);
		*state = apply.install.state;
	}
}

int restart_stale(struct invocation *invocation, change_function *restart, struct error *err)
{
	AUTO(strings_clear) struct strings done = {0};
	struct install_request unused;
	enum state state = STATE_UNCHANGED;

	/* A bad flag is refused even if no pod is stale. */
	if (change_request_from(invocation, &unused, err) < 0)
		return -1;

	int outcome = restart_each(invocation, restart, &done, &state, err);
	if (outcome == 0 && invocation->verdict.kind == VERDICT_OK && done.count == 0)
		report_state(&invocation->report, &(struct notice){.state = STATE_UNCHANGED},
		             "no static pod is older than its certificates or its kubeconfig");
	if (invocation->json)
		json_put_strings(result_begin(invocation, state), "restarted", &done);
	return outcome;
}
