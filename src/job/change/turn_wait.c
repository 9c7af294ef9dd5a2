/* The loop of a node that wants a turn. policy/change/turn_step.c decides each step. Start reading at
 * turn_wait(). */
#include "guard/job/change/turn_wait.h"

#include "guard/base/loop.h"
#include "guard/observe/turn_watch.h"
#include "guard/policy/change/change_id.h"

/* It must stay in place. */
struct wait {
	struct turn *turn;
	struct session *session;
	const struct turn_request *request;
	struct deadline deadline;

	struct disk disk;
	bool restarts;
	struct peers peers;
	struct verdict on_peers;
	/* It is open only while the Lease is another's. */
	struct turn_watch others;
	/* The Lease as it stands once a turn that is over has been ended. */
	struct turn_lease lease;
};

static void wait_clear(struct wait *wait)
{
	turn_watch_clear(&wait->others);
	peers_clear(&wait->peers);
	disk_clear(&wait->disk);
}

static bool needs_lease(const struct wait *wait)
{
	return wait->restarts && !wait->turn->is_refused;
}

/* Works out what the commit would do to the manifest that is live now. */
static int read_change(struct wait *wait, struct error *err)
{
	const struct turn_request *request = wait->request;
	const struct live_manifest *live = &wait->disk.snapshot.live;
	const struct manifest *manifest = &request->bundle->main;
	struct turn *turn = wait->turn;

	if (disk_read(wait->session->layout, request->pod, &wait->disk, err) < 0)
		return -1;

	wait->restarts =
	        request->purpose == TURN_TO_INTERRUPT || !manifest_same_pod(&live->manifest, manifest);
	turn->candidate.live = live->version.manifest;
	turn->mark = (struct turn_mark){0};
	turn->mirror_known = false;
	turn->fence = NEVER;
	if (request->revision == NO_REVISION)
		turn->candidate.change = change_id_of_edit(&live->manifest, manifest, request->side_files,
		                                           wait->session->node);
	else
		turn->candidate.change = change_id_of_revision(request->revision);
	return 0;
}

static void go_without_lease(struct wait *wait, const struct error *refusal)
{
	wait->turn->is_refused = true;
	wait->turn->fence = NEVER;
	report_warning(
	        wait->session->report,
	        "no turn is taken, so another node may restart its pod at the same time: %s; bind the role installer-guard-turn",
	        refusal->message);
}

/* The usual case, in which nobody else wants the turn, costs this one request. */
static int claim(struct wait *wait, struct error *err)
{
	struct turn *turn = wait->turn;
	struct error problem = {0};

	switch (lease_claim(&turn->address, &turn->candidate.self, wait->deadline, &turn->lease, &problem)) {
	case CLAIM_FAILED:
		*err = problem;
		return -1;
	case CLAIM_REFUSED:
		go_without_lease(wait, &problem);
		return 0;
	default:
		return 0;
	}
}

static int look_at_lease(struct wait *wait, struct error *err)
{
	struct turn *turn = wait->turn;
	struct turn_watch *others = &wait->others;
	struct error problem = {0};

	wait->lease = turn->lease;
	if (turn_is_ours(turn))
		return 0;

	if (!others->current.watch.client) {
		const struct watch_options options = session_watch_options(wait->session);

		turn_watch_open(others, &turn->address, wait->request->bundle->main.name, &options);
	}
	if (turn_watch_look(others, &turn->progress, wait->deadline, &problem) < 0) {
		if (wait->session->dry_run && others->current.watch.forbidden) {
			go_without_lease(wait, &problem);
			return 0;
		}
		*err = problem;
		return -1;
	}

	turn->lease = others->lease;
	wait->lease = others->lease;
	if (others->judgement.state != TURN_RUNNING)
		turn_end(&wait->lease, others->judgement.state);
	return 0;
}

/* Judges our own pod, and readies the mark that tells it from the pod which will follow. */
static int look_at_own_pod(struct wait *wait, struct error *err)
{
	const struct turn_request *request = wait->request;
	const struct manifest *manifest = &request->bundle->main;
	AUTO_FREE char *name = manifest_mirror_name(manifest, wait->session->node);
	AUTO(pod_set_clear) struct pod_set listed = {0};
	struct turn *turn = wait->turn;

	/* The selector usually matches our own pod, and that saves a request. A watch may free it, though. */
	const struct pod *mirror = pod_set_find(&wait->peers.pods.pods, manifest->namespace, name);
	if (!mirror || !wait->peers.pods.watch.fresh) {
		const struct query query = {.namespace = manifest->namespace, .name = name};
		const struct pod_sink sink = pod_set_sink(&listed);

		if (pod_list(wait->session->client, &query, &sink, wait->deadline, err) < 0)
			return -1;
		mirror = pod_set_find(&listed, manifest->namespace, name);
	}
	if (disruption_judge(wait->session, &wait->disk.snapshot, mirror, &turn->service, err) < 0)
		return -1;

	struct turn_mark *mark = &turn->mark;
	*mark = (struct turn_mark){.manifest = digest_of(&request->bundle->main_text),
	                           .change = turn->candidate.change};
	turn_note_replaced(mark, mirror);
	/* The same pod is meant to come back from an interruption, so that must not look like a rollback. */
	if (turn->service != SERVICE_UP || request->purpose == TURN_TO_INTERRUPT)
		mark->read_after = wall_now();
	if (request->trial) {
		mark->on_trial = true;
		mark->ready_for = request->trial->ready_for;
	}
	turn->mirror_known = true;
	return 0;
}

/* The Lease comes first, so that the peers are seen as they are while it has this holder. */
static int decide(struct wait *wait, enum turn_step *step, struct error *err)
{
	struct turn *turn = wait->turn;
	struct turn_candidate *candidate = &turn->candidate;

	if (needs_lease(wait) && look_at_lease(wait, err) < 0)
		return -1;
	if (peers_look(&wait->peers, &wait->disk.snapshot.live.manifest, wait->deadline, &wait->on_peers,
	               err) < 0)
		return -1;
	if (wait->restarts && look_at_own_pod(wait, err) < 0)
		return -1;

	candidate->pod_is_down = wait->restarts && service_is_down(turn->service);
	candidate->peers_are_well = wait->on_peers.kind == VERDICT_OK ||
	                            (candidate->pod_is_down && wait->request->peers.only_for_restart);
	if (!needs_lease(wait)) {
		*step = candidate->peers_are_well ? STEP_MEND : STEP_WAIT_FOR_PEERS;
		return 0;
	}

	if (!turn->has_seen_lease)
		candidate->earlier_failure = wait->lease.failure.holder;
	turn->has_seen_lease = true;
	*step = turn_next_step(&wait->lease, monotonic_now() - turn->progress.first_seen, candidate);
	return 0;
}

static int take(struct wait *wait, struct error *err)
{
	struct turn *turn = wait->turn;

	turn_watch_clear(&wait->others);
	if (is_empty(wait->lease.version))
		return claim(wait, err);
	return turn_take_over(turn, &wait->lease, wait->deadline, err);
}

static void word_failure(const struct wait *wait, struct verdict *verdict)
{
	const struct failed_change *failure = &wait->lease.failure;
	const struct lease_address *address = &wait->turn->address;
	const struct turn_name node = turn_holder_node(&failure->holder);

	verdict_set(verdict, VERDICT_UNHEALTHY,
	            "this change was rolled back on node %s, and so is not made here: %s", node.text,
	            failure->reason);
	verdict_advise(
	        verdict,
	        "Correct the change, or make it work on %s first. To forget the failure, run 'kubectl annotate lease -n %s %s installer-guard/failed-by-'",
	        node.text, shell_word(address->namespace).text, shell_word(address->name.text).text);
}

static void word_obstacle(const struct wait *wait, enum turn_step step, struct verdict *verdict)
{
	const struct lease_address *address = &wait->turn->address;
	const struct turn_name node = turn_holder_node(&wait->lease.holder);

	if (step == STEP_WAIT_FOR_PEERS) {
		*verdict = wait->on_peers;
		return;
	}
	verdict_set(verdict, VERDICT_BLOCKED, "it is the turn of node %s, and %s", node.text,
	            wait->others.judgement.reason);
	verdict_blame(verdict, address->namespace, wait->others.mirror_name);
	verdict_advise(
	        verdict,
	        "Run again, or look with 'installer-guard status' on %s. If that node is gone for good, end its turn with 'kubectl delete lease -n %s %s'",
	        node.text, shell_word(address->namespace).text, shell_word(address->name.text).text);
}

static void report_waiting(const struct wait *wait, const struct verdict *obstacle)
{
	struct report *report = wait->session->report;
	const struct notice notice = {
	        .state = STATE_WAITING,
	        .namespace = text_or(obstacle->namespace, NULL),
	        .pod = text_or(obstacle->pod, NULL),
	        .reason = obstacle->reason,
	};

	report_next_look(report);
	report_state(report, &notice, "for %s: %s",
	             obstacle->kind == VERDICT_BLOCKED ? "our turn" : "healthy pods", obstacle->reason);
	report_progress(report, obstacle->reason, wait->deadline.at);
}

static int await_news(struct wait *wait, struct error *err)
{
	const struct turn *turn = wait->turn;
	msec_t wake = wait->deadline.at;
	msec_t inherits_at = turn->progress.first_seen + TURN_DURATION;

	if (turn_holder_is_on(&wait->lease.holder, wait->session->node) && monotonic_now() < inherits_at)
		wake = earlier(wake, inherits_at);
	if (wait->others.current.watch.client &&
	    turn_watch_arm(&wait->others, wait->deadline, &wake, err) < 0)
		return -1;
	if (peers_arm(&wait->peers, wait->deadline, &wake, err) < 0)
		return -1;
	return loop_wait(wake, err);
}

static void grant(struct wait *wait, enum turn_step step)
{
	struct report *report = wait->session->report;
	const struct peer_rules *rules = &wait->request->peers;
	struct turn *turn = wait->turn;

	turn->mark.is_set = step == STEP_MARK;
	if (wait->peers.are_none && !rules->only_for_restart)
		report_warning(report, "--require-healthy selects no other pod in namespace %s",
		               text_or(rules->namespace, turn->address.namespace));
	if (turn->candidate.pod_is_down && wait->disk.snapshot.live.exists)
		report_detail(report, 0, "%s is down already, so it waits for no turn", wait->request->pod);
	if (wait->restarts && !turn->candidate.pod_is_down && wait->peers.are_an_etcd_pair)
		report_warning(
		        report,
		        "etcd has two members, so any restart loses the quorum until the member is back");
}

/* Leaves the obstacle in `verdict` if the deadline comes first. */
static int run(struct wait *wait, bool *waited, struct verdict *verdict, struct error *err)
{
	struct session *session = wait->session;
	struct turn *turn = wait->turn;

	for (;;) {
		struct error problem = {0};
		enum turn_step step;

		if (decide(wait, &step, &problem) < 0) {
			/* Our own deadline has cut a list short, and the last obstacle stands. */
			if (verdict->kind != VERDICT_OK &&
			    watch_ran_out_of_time(&wait->peers.pods.watch, wait->deadline, &problem))
				return 0;
			*err = problem;
			return -1;
		}

		if (step == STEP_TAKE && !session->dry_run) {
			if (take(wait, err) < 0)
				return -1;
			if (*waited && turn_is_ours(turn))
				break;
			if (needs_lease(wait))
				turn_start_fence(turn);
			peers_ask_again(&wait->peers);
			continue;
		}
		if (step != STEP_MARK)
			turn_give_back(turn);

		if (step == STEP_STOP) {
			word_failure(wait, verdict);
			return 0;
		}
		if (step != STEP_WAIT_FOR_HOLDER && step != STEP_WAIT_FOR_PEERS) {
			if (!*waited)
				grant(wait, step);
			break;
		}

		*waited = true;
		word_obstacle(wait, step, verdict);
		report_waiting(wait, verdict);
		if (deadline_passed(wait->deadline))
			return 0;
		if (await_news(wait, err) < 0)
			return -1;
	}

	*verdict = (struct verdict){.kind = VERDICT_OK};
	return 0;
}

int turn_wait(struct turn *turn, struct session *session, const struct turn_request *request,
              struct deadline deadline, bool *waited, struct verdict *verdict, struct error *err)
{
	AUTO(wait_clear)
	struct wait wait = {.turn = turn, .session = session, .request = request, .deadline = deadline};

	*waited = false;
	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!turn->session && turn_open(turn, session, request->pod, &request->bundle->main, err) < 0)
		return -1;
	if (read_change(&wait, err) < 0)
		return -1;
	if (!wait.restarts && request->peers.only_for_restart) {
		turn_give_back(turn);
		return 0;
	}

	if (needs_lease(&wait) && !turn_is_ours(turn) && !session->dry_run && claim(&wait, err) < 0)
		return -1;
	if (needs_lease(&wait))
		turn_start_fence(turn);
	peers_open(&wait.peers, session, &request->peers, &request->bundle->main);

	int result = run(&wait, waited, verdict, err);
	report_progress(session->report, NULL, 0);
	if (result < 0 || verdict->kind == VERDICT_OK)
		return result;

	if (deadline_length(deadline) > 0 && deadline_passed(deadline))
		verdict_prefix(verdict, "gave up after %s", duration_text(deadline_length(deadline)).text);
	if (!request->peers.only_for_restart)
		verdict_prefix(verdict, "--require-healthy");
	return 0;
}
