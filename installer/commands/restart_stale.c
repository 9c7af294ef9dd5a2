/* It asks `status` before each restart, so it leaves alone a pod that has meanwhile restarted by itself. */
#include "commands/restart_stale.h"

#include "cli/output.h"
#include "guard/job/status/status.h"

/* Each restart opens the sources anew, and may settle on a namespace. */
static void reset_session(struct invocation *invocation)
{
	session_clear(&invocation->session);
	invocation->session.namespace = invocation->common.namespace;
	invocation->report.namespace = invocation->common.namespace;
}

/* A pod that is down has nothing to lose, and the restart of one that works needs the API server. */
static bool goes_before(const struct pod_status *pod, const struct pod_status *other)
{
	bool is_down = pod_state_is_trouble(pod->state), other_is_down = pod_state_is_trouble(other->state);

	/* Nothing needs the controller manager or the scheduler, which exit again when the server restarts.
	 */
	if (is_down != other_is_down && start_order(is_down ? pod : other) <= PROGRAM_API_SERVER)
		return is_down;
	return start_order(pod) < start_order(other);
}

/* Sets `*name` to the next pod to restart, or to NULL. The caller frees it. */
static int find_next(struct invocation *invocation, const struct strings *done, char **name,
                     struct error *err)
{
	const struct status_request request = {.layout = &invocation->layout, .offline = true};
	AUTO(status_clear) struct node_status status = {0};
	const struct pod_status *next = NULL;

	if (status_gather(&invocation->session, &request, &status, err) < 0)
		return -1;
	if (status.runtime_problem.code)
		*err = status.runtime_problem;
	if (status.runtime_problem.code ||
	    (status.pods.count > 0 && session_require_runtime(&invocation->session, err) < 0))
		return fail_within(err, "only the container runtime knows when each pod started");

	ARRAY_FOREACH (pod, status.pods)
		if ((*pod)->newer_certificate && !strings_contain(done, (*pod)->snapshot.name) &&
		    (!next || goes_before(*pod, next)))
			next = *pod;
	if (!next)
		return 0;
	report_detail(&invocation->report, 0, "%s is older than %s", next->snapshot.name,
	              next->newer_certificate);
	*name = xstrdup(next->snapshot.name);
	return 0;
}

static int restart_each(struct invocation *invocation, restart_function *restart, struct strings *done,
                        enum state *state, struct error *err)
{
	for (;;) {
		AUTO_FREE char *pod = NULL;
		AUTO(disk_clear) struct disk disk = {0};
		AUTO(apply_clear) struct apply apply = {0};

		reset_session(invocation);
		if (find_next(invocation, done, &pod, err) < 0)
			return -1;
		if (!pod)
			return 0;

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

int restart_stale(struct invocation *invocation, restart_function *restart, struct error *err)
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
