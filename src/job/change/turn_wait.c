/* The loop of a node that wants a turn. policy/change/turn_step.c decides each step. Start reading at
 * turn_wait(). */
#include "guard/job/change/turn_wait.h"

#include <stdio.h>

#include "guard/base/loop.h"
#include "guard/etcd/access.h"
#include "guard/observe/turn_watch.h"
#include "guard/policy/change/change_id.h"

/* How often to look at what no watch tells of. */
#define POLL_INTERVAL SECONDS(2)

/* One of the turn's Leases, as of the last look. */
struct look {
	struct turn_seat *seat;
	/* The metadata.name of the pod that it is named after. */
	const char *pod_name;
	/* It is open only while the Lease is another's. */
	struct turn_watch watch;
	struct turn_view view;
};

/* It must stay in place. */
struct wait {
	struct turn *turn;
	struct session *session;
	const struct turn_request *request;
	struct deadline deadline;

	struct disk disk;
	struct manifest sibling_manifest;
	bool restarts;
	struct peers peers;
	struct verdict on_peers;
	struct look own, sibling;
	/* etcd's Lease comes first on every node, so that two runs never hold one each. */
	struct look *in_order[2];
};

static void wait_clear(struct wait *wait)
{
	turn_watch_clear(&wait->own.watch);
	turn_watch_clear(&wait->sibling.watch);
	peers_clear(&wait->peers);
	manifest_clear(&wait->sibling_manifest);
	disk_clear(&wait->disk);
}

static bool needs_lease(const struct wait *wait)
{
	return wait->restarts && wait->turn->own.address.client && !wait->turn->etcd_is_full;
}

static bool needs(const struct wait *wait, const struct look *look)
{
	return needs_lease(wait) && look->seat->address.client;
}

static bool is_anothers(const struct wait *wait, const struct look *look)
{
	return turn_is_held(&look->view.ended) && !turn_holds(wait->turn, look->seat);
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
	turn->interrupts = request->purpose == TURN_TO_INTERRUPT;
	if (request->purpose == TURN_TO_INTERRUPT)
		turn->candidate.change = (struct change_id){0};
	else if (request->revision == NO_REVISION)
		turn->candidate.change = change_id_of_edit(&live->manifest, manifest, request->side_files,
		                                           wait->session->node);
	else
		turn->candidate.change = change_id_of_revision(request->revision);
	return 0;
}

static void find_leases(struct wait *wait)
{
	struct turn *turn = wait->turn;
	const struct manifest *manifest = &wait->request->bundle->main;
	bool is_etcd = turn->program == PROGRAM_ETCD;

	turn_read_sibling(turn, manifest->namespace, &wait->sibling_manifest);
	if (wait->sibling_manifest.name && is_empty(turn->sibling.address.name.text)) {
		turn->sibling.address = turn->own.address;
		turn->sibling.address.name = turn_lease_name(wait->sibling_manifest.name);
	}

	wait->own = (struct look){.seat = &turn->own, .pod_name = manifest->name};
	wait->sibling =
	        (struct look){.seat = &turn->sibling,
	                      .pod_name = after_prefix(turn->sibling.address.name.text, TURN_LEASE_PREFIX)};
	wait->in_order[0] = is_etcd ? &wait->own : &wait->sibling;
	wait->in_order[1] = is_etcd ? &wait->sibling : &wait->own;
}

static void go_without_lease(struct wait *wait, struct look *look, const struct error *refusal)
{
	look->seat->address.client = NULL;
	look->view = (struct turn_view){0};
	turn_watch_clear(&look->watch);
	if (look != &wait->own)
		return;

	wait->turn->fence = NEVER;
	report_warning(
	        wait->session->report,
	        "no turn is taken, so another node may restart its pod at the same time: %s; bind the role installer-guard-turn",
	        refusal->message);
}

static void note_that_etcd_is_full(struct turn *turn)
{
	turn->etcd_is_full = true;
	turn->fence = NEVER;
}

/* The caller frees it. */
static char *advice_on_full_etcd(const struct session *session)
{
	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_find(session->layout->manifest_dir);
	AUTO(buffer_clear) struct buffer etcdctl = {0};

	if (access.endpoints.count > 0)
		etcd_append_etcdctl(access.endpoints.items, &etcdctl);
	else
		buffer_puts(&etcdctl, "etcdctl");
	return xformat(
	        "Raise etcd's --quota-backend-bytes, or compact and defragment it, one member at a time. Then run '%s alarm disarm'",
	        etcdctl.data);
}

/* Takes a Lease that is free, or whose turn is over. With none seen yet, that costs one request. */
static int take(struct wait *wait, struct look *look, struct error *err)
{
	struct turn *turn = wait->turn;
	struct turn_seat *seat = look->seat;
	struct error problem = {0};

	turn_watch_clear(&look->watch);
	if (!is_empty(look->view.ended.version)) {
		if (turn_take_over(turn, seat, &look->view.ended, wait->deadline, &problem) == 0)
			return 0;
	} else {
		enum lease_claim claim = lease_claim(&seat->address, &turn->candidate.self, wait->deadline,
		                                     &seat->lease, &problem);

		if (claim == CLAIM_REFUSED)
			go_without_lease(wait, look, &problem);
		if (claim != CLAIM_FAILED)
			return 0;
	}

	if (error_is_full_etcd(&problem)) {
		note_that_etcd_is_full(turn);
		return 0;
	}
	*err = problem;
	return -1;
}

/* It stops at a Lease that another has got to first. One that our own node's earlier run holds is left as it
 * is. */
static int take_leases(struct wait *wait, bool *has_all, struct error *err)
{
	*has_all = false;
	for (size_t i = 0; i < LENGTH_OF(wait->in_order); i++) {
		struct look *look = wait->in_order[i];

		if (!needs(wait, look) || turn_holds(wait->turn, look->seat) || is_anothers(wait, look))
			continue;
		if (take(wait, look, err) < 0)
			return -1;
		if (needs(wait, look) && !turn_holds(wait->turn, look->seat))
			return 0;
	}
	*has_all = true;
	return 0;
}

static int look_at_lease(struct wait *wait, struct look *look, struct error *err)
{
	struct turn_seat *seat = look->seat;
	struct turn_watch *watch = &look->watch;
	struct error problem = {0};

	look->view = (struct turn_view){.written = seat->lease, .ended = seat->lease};
	if (turn_holds(wait->turn, seat))
		return 0;

	if (!watch->current.watch.client) {
		const struct watch_options options = session_watch_options(wait->session);

		turn_watch_open(watch, &seat->address, look->pod_name, &options);
	}
	if (turn_watch_look(watch, &seat->progress, wait->deadline, &problem) < 0) {
		if (watch->current.watch.forbidden && (wait->session->dry_run || look != &wait->own)) {
			go_without_lease(wait, look, &problem);
			return 0;
		}
		*err = problem;
		return -1;
	}

	seat->lease = watch->lease;
	look->view = (struct turn_view){.written = watch->lease,
	                                .ended = watch->lease,
	                                .age = monotonic_now() - seat->progress.first_seen};
	if (watch->judgement.state != TURN_RUNNING)
		turn_end(&look->view.ended, watch->judgement.state);
	return 0;
}

static int look_at_leases(struct wait *wait, struct error *err)
{
	struct look *first = wait->in_order[0], *second = wait->in_order[1];

	if (needs(wait, first) && look_at_lease(wait, first, err) < 0)
		return -1;
	/* A reservation counts as free, so the Lease that it was made for must be seen as it is since. */
	if (first->view.written.mark.is_reservation && second->watch.current.watch.client &&
	    !is_anothers(wait, second))
		watch_ask_again(&second->watch.current.watch);
	if (needs(wait, second) && look_at_lease(wait, second, err) < 0)
		return -1;

	/* We may have stalled for so long that the first Lease has passed to whoever reserved the second. */
	if (!second->view.written.mark.is_reservation || !turn_holds(wait->turn, first->seat))
		return 0;
	if (lease_get(&first->seat->address, wait->deadline, &first->seat->lease, err) < 0)
		return -1;
	return look_at_lease(wait, first, err);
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
	/* A kubelet whose own API server is gone cannot delete the mirror pod, which so stays Ready. */
	if (!wait->disk.snapshot.live.exists && !pod_state_is_down(turn->service))
		turn->service = POD_UNREADY;

	struct turn_mark *mark = &turn->mark;
	*mark = (struct turn_mark){.manifest = digest_of(&request->bundle->main_text),
	                           .change = turn->candidate.change};
	turn_note_replaced(mark, mirror);
	snprintf(mark->boot_id, sizeof mark->boot_id, "%s",
	         cluster_nodes_boot_id(&wait->peers.nodes.nodes, wait->session->node));
	/* The same pod is meant to come back from an interruption, so that must not look like a rollback. */
	if (turn->service != POD_WELL || request->purpose == TURN_TO_INTERRUPT)
		mark->read_after = wall_now();
	if (request->trial) {
		mark->on_trial = true;
		mark->ready_for = request->trial->ready_for;
		/* A check can fail while the mirror pod is Ready, and to go back then takes the pod down
		 * again. */
		if (request->trial->rollback != ROLLBACK_NEVER)
			mark->ready_for = later(mark->ready_for, request->trial->budget);
	}
	turn->mirror_known = true;
	return 0;
}

/* A pod that is down may skip the turn, but not one that a change has only just upset. It will be back. */
static void judge_own_pod_and_sibling(struct wait *wait)
{
	struct turn *turn = wait->turn;
	struct turn_candidate *candidate = &turn->candidate;
	const struct turn_holder *self = &candidate->self;
	const struct turn_view *sibling = &wait->sibling.view;
	msec_t now = wall_now();

	candidate->pod_is_down = wait->restarts && pod_state_is_down(turn->service);
	candidate->sibling =
	        needs(wait, &wait->sibling) ? turn_judge_sibling(sibling, self, now) : SIBLING_CLEAR;
	if (!candidate->pod_is_down || !needs_lease(wait))
		return;

	if (turn->program == PROGRAM_API_SERVER && turn_has_stalled_our_api_server(sibling, self, now)) {
		candidate->pod_is_down = false;
		candidate->sibling = SIBLING_BUSY;
		snprintf(wait->sibling.watch.judgement.reason, sizeof wait->sibling.watch.judgement.reason,
		         "its API server is not back from the restart of etcd");
	}
	if (turn->service == POD_UNREADY && (turn_may_have_upset_us(&wait->own.view, self, now) ||
	                                     turn_may_have_upset_us(sibling, self, now)))
		candidate->pod_is_down = false;
}

/* A turn whose pod is well goes on until that node's API server serves again. */
static void await_holders_api_server(struct wait *wait, struct look *look)
{
	const struct turn_name node = turn_holder_node(&look->view.written.holder);
	struct turn_judgement *judgement = &look->watch.judgement;

	if (!turn_is_marked(&look->view.written) || streq(node.text, wait->session->node) ||
	    !peers_api_server_is_down(&wait->peers, node.text))
		return;
	look->view.ended = look->view.written;
	judgement->state = TURN_RUNNING;
	snprintf(judgement->reason, sizeof judgement->reason, "its API server does not serve yet");
}

static const struct manifest *manifest_of(const struct wait *wait, enum program program)
{
	const struct manifest *live = &wait->disk.snapshot.live.manifest;

	if (wait->turn->program == program)
		return program_of(live) == program ? live : &wait->request->bundle->main;
	return wait->sibling_manifest.name ? &wait->sibling_manifest : NULL;
}

static struct peer_question question_of(const struct wait *wait)
{
	struct turn *turn = wait->turn;

	return (struct peer_question){
	        .etcd = turn->program == PROGRAM_ETCD ? manifest_of(wait, PROGRAM_ETCD) : NULL,
	        .api_server = manifest_of(wait, PROGRAM_API_SERVER),
	        .heartbeats = &turn->heartbeats,
	};
}

/*
 * A turn that was held when etcd filled up can never be freed, and while we wait for it we make no write that
 * would tell us why. So we ask etcd, at the first look and for as long as it has the alarm.
 */
static int look_for_alarm(struct wait *wait, struct error *err)
{
	const struct peer_question question = question_of(wait);
	struct turn *turn = wait->turn;

	if (!question.etcd || !needs_lease(wait) || !is_anothers(wait, &wait->own))
		return 0;
	if (turn->has_seen_lease && !turn->has_seen_alarm)
		return 0;
	if (peers_ask_etcd(&wait->peers, &question, err) < 0)
		return -1;

	turn->has_seen_alarm = false;
	ARRAY_FOREACH (alarm, wait->peers.etcd.alarms)
		turn->has_seen_alarm |= alarm->type == ETCD_ALARM_NOSPACE;
	if (turn->has_seen_alarm && !turn_may_be_undone(&wait->own.view, &turn->candidate.self, wall_now()))
		note_that_etcd_is_full(turn);
	return 0;
}

/* Only a change to etcd can raise its quota, and one that began before etcd was full is not meant to. */
static int refuse_for_full_etcd(const struct wait *wait, struct error *err)
{
	const struct turn *turn = wait->turn;
	bool may_be_cure = turn->program == PROGRAM_ETCD && (!turn->has_waited || turn->has_seen_alarm);

	if (!turn->etcd_is_full || may_be_cure || turn->candidate.pod_is_down)
		return 0;

	AUTO_FREE char *advice = advice_on_full_etcd(wait->session);
	error_set(err, FAILURE_API, "no turn can be taken, as etcd is full (NOSPACE) and takes no writes");
	return fail_advising(err, "Nothing was changed. %s", advice);
}

/* A member can fail its probe and still be the one that the quorum hangs on, as when a peer has just died. */
static int ask_etcd_alone(struct wait *wait, struct error *err)
{
	const struct peer_question question = question_of(wait);

	if (question.etcd && peers_ask_etcd(&wait->peers, &question, err) < 0)
		return -1;
	peers_judge_etcd_repair(&wait->peers.etcd, &wait->on_peers);
	wait->turn->candidate.peers_are_well = wait->on_peers.kind == VERDICT_OK;
	return 0;
}

static int ask_etcd_and_api_servers(struct wait *wait, struct error *err)
{
	const struct peer_question question = question_of(wait);
	struct turn *turn = wait->turn;

	if (peers_ask(&wait->peers, &question, wait->deadline, &wait->on_peers, err) < 0)
		return -1;

	const struct api_server *own = api_servers_find(&wait->peers.api_servers, wait->session->node);
	turn->awaits_api_server = question.etcd && own && own->state == API_SERVER_READY;
	turn->candidate.peers_are_well = wait->on_peers.kind == VERDICT_OK;
	await_holders_api_server(wait, &wait->own);
	await_holders_api_server(wait, &wait->sibling);
	judge_own_pod_and_sibling(wait);
	return 0;
}

static enum turn_step next_step(const struct wait *wait)
{
	const struct turn_candidate *candidate = &wait->turn->candidate;

	if (needs_lease(wait))
		return turn_next_step(&wait->own.view.ended, wait->own.view.age, candidate);
	return candidate->peers_are_well ? STEP_REPAIR : STEP_WAIT_FOR_PEERS;
}

/*
 * The Leases come first, so that the peers are seen as they are while those have this holder. etcd and the
 * API servers are asked last, and only if nothing else is in the way.
 */
static int decide(struct wait *wait, enum turn_step *step, struct error *err)
{
	struct turn *turn = wait->turn;
	struct turn_candidate *candidate = &turn->candidate;

	/* With no API server there is no turn, but etcd can still say whether it can spare our member. */
	if (!wait->session->client) {
		if (ask_etcd_alone(wait, err) < 0)
			return -1;
		*step = next_step(wait);
		return 0;
	}

	if (look_at_leases(wait, err) < 0)
		return -1;
	if (look_for_alarm(wait, err) < 0)
		return -1;
	if (peers_look(&wait->peers, &wait->disk.snapshot.live.manifest, wait->deadline, &wait->on_peers,
	               err) < 0)
		return -1;
	if (wait->restarts && look_at_own_pod(wait, err) < 0)
		return -1;

	if (needs_lease(wait) && !turn->has_seen_lease) {
		candidate->earlier_failure = wait->own.view.ended.failure.holder;
		turn->has_seen_lease = true;
	}
	judge_own_pod_and_sibling(wait);
	if (refuse_for_full_etcd(wait, err) < 0)
		return -1;

	bool is_repair =
	        turn->etcd_is_full || (candidate->pod_is_down && wait->request->peers.only_for_restart);
	candidate->peers_are_well = wait->on_peers.kind == VERDICT_OK || is_repair;
	*step = next_step(wait);

	bool would_go_on = *step == STEP_TAKE || *step == STEP_MARK || *step == STEP_REPAIR;
	if (!would_go_on || !wait->restarts || !turn_is_shared(turn))
		return 0;
	if (is_repair && ask_etcd_alone(wait, err) < 0)
		return -1;
	if (!is_repair && ask_etcd_and_api_servers(wait, err) < 0)
		return -1;
	*step = next_step(wait);
	return 0;
}

/* A failure that only we have worked out could not be forgotten by hand, and would be worked out again by
 * all. */
static void write_down_failure(struct wait *wait, struct look *look)
{
	if (!needs(wait, look) || look->watch.judgement.state != TURN_ROLLED_BACK || wait->session->dry_run)
		return;
	turn_write_end(wait->turn, look->seat, &look->view.ended);
}

static void word_failure(const struct wait *wait, struct verdict *verdict)
{
	const struct failed_change *failure = turn_forbids(&wait->own.view.ended, &wait->turn->candidate);
	const struct lease_address *address = &wait->turn->own.address;
	const struct turn_name node = turn_holder_node(&failure->holder);

	if (failure->is_still_live)
		verdict_set(verdict, VERDICT_UNHEALTHY,
		            "this change has failed on node %s, and so is not made here: %s", node.text,
		            failure->reason);
	else
		verdict_set(verdict, VERDICT_UNHEALTHY,
		            "this change was rolled back on node %s, and so is not made here: %s", node.text,
		            failure->reason);
	verdict_advise(
	        verdict,
	        "Correct the change, or make it work on %s first. To forget the failures, run 'kubectl annotate lease -n %s %s installer-guard/failed-by-'",
	        node.text, shell_word(address->namespace).text, shell_word(address->name.text).text);
}

static void word_obstacle(const struct wait *wait, enum turn_step step, struct verdict *verdict)
{
	const struct look *look = wait->turn->candidate.sibling == SIBLING_BUSY ? &wait->sibling : &wait->own;

	if (step == STEP_WAIT_FOR_PEERS) {
		*verdict = wait->on_peers;
		return;
	}

	const struct lease_address *address = &look->seat->address;
	const struct turn_name node = turn_holder_node(&look->view.written.holder);
	AUTO_FREE char *with = look == &wait->own ? xstrdup("") : xformat(" with %s", look->pod_name);

	if (streq(node.text, wait->session->node)) {
		verdict_set(verdict, VERDICT_BLOCKED, "the last change of %s on this node is not over: %s",
		            look->pod_name, look->watch.judgement.reason);
		verdict_blame(verdict, address->namespace, look->watch.mirror_name);
		verdict_advise(verdict, "Run again, or look with '%s'",
		               our_command(wait->session->layout, "status").text);
		return;
	}
	verdict_set(verdict, VERDICT_BLOCKED, "it is the turn of node %s%s, and %s", node.text, with,
	            look->watch.judgement.reason);
	verdict_blame(verdict, address->namespace, look->watch.mirror_name);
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
	msec_t wake = wait->deadline.at;
	msec_t inherits_at = wait->turn->own.progress.first_seen + TURN_DURATION;

	if (turn_holder_is_on(&wait->own.view.ended.holder, wait->session->node) &&
	    monotonic_now() < inherits_at)
		wake = earlier(wake, inherits_at);
	if (turn_is_shared(wait->turn) || pod_state_is_down(wait->turn->service))
		wake = earlier(wake, monotonic_now() + POLL_INTERVAL);

	for (size_t i = 0; i < LENGTH_OF(wait->in_order); i++) {
		struct turn_watch *watch = &wait->in_order[i]->watch;

		if (watch->current.watch.client && turn_watch_arm(watch, wait->deadline, &wake, err) < 0)
			return -1;
	}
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
	if (turn->etcd_is_full) {
		AUTO_FREE char *advice = advice_on_full_etcd(wait->session);

		report_warning(
		        report,
		        "etcd is full (NOSPACE) and takes no writes, so this is a repair and takes no turn. %s",
		        advice);
		return;
	}
	if (wait->peers.are_none && !rules->only_for_restart)
		report_warning(report, "--require-healthy selects no other pod in namespace %s",
		               text_or(rules->namespace, turn->own.address.namespace));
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
			bool has_all;

			if (take_leases(wait, &has_all, err) < 0)
				return -1;
			if (*waited && has_all)
				break;
			if (needs_lease(wait))
				turn_start_fence(turn);
			peers_ask_again(&wait->peers);
			continue;
		}
		if (step != STEP_MARK)
			turn_give_back(turn);
		write_down_failure(wait, &wait->own);
		write_down_failure(wait, &wait->sibling);

		if (step == STEP_STOP) {
			word_failure(wait, verdict);
			return 0;
		}
		if (step != STEP_WAIT_FOR_HOLDER && step != STEP_WAIT_FOR_PEERS) {
			if (!*waited)
				grant(wait, step);
			break;
		}

		*waited = turn->has_waited = true;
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

	bool has_all;
	find_leases(&wait);
	if (!session->dry_run && take_leases(&wait, &has_all, err) < 0)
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
