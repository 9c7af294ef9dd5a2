/* Every duration here is measured by the node that judges. Another node's clock can only cut a long one
 * short. */
#include "guard/policy/change/turn_step.h"

#include <inttypes.h>
#include <stdio.h>

#include "guard/policy/mirror.h"
#include "guard/policy/pods/health.h"

/* A kubelet reports on its pods as often as it renews its Lease, so a whole period lies between two renewals.
 */
#define HEARTBEATS_NEEDED 2
/* A member is down for 50 s, and its API server for 15 s more. Both limits end, as a repair may be waiting.
 */
#define STALL_TIME MINUTES(3)
#define ELECTION_TIME SECONDS(30)
/* Kubernetes' own certificates allow for clocks that are this far apart. */
#define CLOCK_SKEW MINUTES(5)

static void note_run(struct turn_progress *progress, const struct pod *mirror, bool is_healthy, msec_t now)
{
	char run[sizeof progress->run] = "";

	if (is_healthy) {
		const struct condition *ready = pod_condition(mirror, "Ready");

		snprintf(run, sizeof run, "%.64s/%" PRId64 "/%" PRId64, text_or(mirror->uid, ""),
		         pod_restarts(mirror, true), ready ? ready->changed_at : 0);
	}
	if (streq(run, progress->run))
		return;

	snprintf(progress->run, sizeof progress->run, "%s", run);
	progress->well_since = now;
	progress->last_heartbeat[0] = '\0';
	progress->heartbeats = 0;
}

static void note_heartbeat(struct turn_progress *progress, const char *heartbeat)
{
	if (is_empty(heartbeat) || streq(heartbeat, progress->last_heartbeat))
		return;
	/* The first version that we see may be of any age. */
	if (!is_empty(progress->last_heartbeat))
		progress->heartbeats++;
	snprintf(progress->last_heartbeat, sizeof progress->last_heartbeat, "%s", heartbeat);
}

static msec_t last_start(const struct pod *mirror)
{
	msec_t last = 0;

	ARRAY_FOREACH (container, mirror->containers)
		if (container->kind == CONTAINER_REGULAR)
			last = later(last, container->started_at);
	return last;
}

void turn_note_replaced(struct turn_mark *mark, const struct pod *mirror)
{
	if (!mirror)
		return;
	snprintf(mark->replaced_hash, sizeof mark->replaced_hash, "%s",
	         text_or(mirror->annotations.config_hash, ""));
	snprintf(mark->replaced_seen, sizeof mark->replaced_seen, "%s",
	         text_or(mirror->annotations.config_seen, ""));
	mark->replaced_started = last_start(mirror);
}

static bool has_replaced_hash(const struct turn_mark *mark, const struct pod *mirror)
{
	return streq(text_or(mirror->annotations.config_hash, ""), mark->replaced_hash);
}

static bool was_read_after_mark(const struct turn_mark *mark, const struct pod *mirror)
{
	if (mark->read_after)
		return mirror_seen_at(mirror) >= mark->read_after;
	return !has_replaced_hash(mark, mirror) ||
	       !streq(text_or(mirror->annotations.config_seen, ""), mark->replaced_seen);
}

/* The replaced pod has been started anew, on a node that has restarted since the mark. */
static bool is_back_after_reboot(const struct turn_evidence *evidence)
{
	const struct turn_mark *mark = &evidence->lease->mark;

	if (is_empty(mark->boot_id) || is_empty(evidence->boot_id) || streq(mark->boot_id, evidence->boot_id))
		return false;
	return has_replaced_hash(mark, evidence->mirror) &&
	       last_start(evidence->mirror) != mark->replaced_started;
}

static void judge_new_pod(const struct turn_progress *progress, const struct turn_evidence *evidence,
                          msec_t now, struct turn_judgement *judgement)
{
	const struct turn_mark *mark = &evidence->lease->mark;
	const struct pod *mirror = evidence->mirror;
	const struct condition *ready = pod_condition(mirror, "Ready");

	if (!mark->read_after && has_replaced_hash(mark, mirror)) {
		/* After a boot, a kubelet may report on its pods some seconds before it reports on its Node.
		 */
		msec_t boot_is_known_at = progress->well_since + TURN_DURATION;

		if (is_empty(mark->boot_id) || now >= boot_is_known_at) {
			judgement->state = TURN_ROLLED_BACK;
			return;
		}
		snprintf(judgement->reason, sizeof judgement->reason, "its old pod has come back");
		judgement->look_again_at = boot_is_known_at;
		return;
	}

	/* A holder that tries its pod knows more than the mirror pod does, so it gets the time to say so. */
	bool was_left_long_ago = ready && ready->changed_at &&
	                         evidence->wall_clock - ready->changed_at > mark->ready_for + CLOCK_SKEW;
	msec_t ends_at = progress->well_since + (was_left_long_ago ? 0 : mark->ready_for) + TURN_DURATION;
	if (!mark->on_trial || now >= ends_at) {
		judgement->state = TURN_POD_WELL;
		return;
	}
	snprintf(judgement->reason, sizeof judgement->reason, "its new pod is on trial");
	judgement->look_again_at = ends_at;
}

/* A mirror pod freezes when its kubelet loses the API server, so that it stays Ready proves nothing alone. */
static void judge_old_pod(struct turn_progress *progress, const struct turn_evidence *evidence, msec_t now,
                          struct turn_judgement *judgement)
{
	msec_t replaced_by =
	        progress->well_since + TURN_DURATION + KUBELET_DELAY + evidence->mirror->grace_period;

	snprintf(judgement->reason, sizeof judgement->reason, "its mirror pod is still the old one");
	if (now < replaced_by) {
		judgement->look_again_at = replaced_by;
		return;
	}

	judgement->needs_heartbeats = true;
	note_heartbeat(progress, evidence->heartbeat);
	if (progress->heartbeats < HEARTBEATS_NEEDED)
		return;

	/* A change that took the API server down, and was undone, leaves the mirror pod with only this trace.
	 */
	const struct turn_mark *mark = &evidence->lease->mark;
	bool was_restarted = !mark->read_after && last_start(evidence->mirror) != mark->replaced_started;
	judgement->state = was_restarted ? TURN_ROLLED_BACK : TURN_POD_KEPT;
}

struct turn_judgement turn_judge(struct turn_progress *progress, const struct turn_evidence *evidence,
                                 msec_t now)
{
	const struct turn_lease *lease = evidence->lease;
	const struct pod *mirror = evidence->mirror;
	struct turn_judgement judgement = {.state = TURN_RUNNING, .look_again_at = NEVER};
	AUTO(buffer_clear) struct buffer fault = {0};

	if (!streq(progress->version, lease->version)) {
		*progress = (struct turn_progress){.first_seen = now};
		snprintf(progress->version, sizeof progress->version, "%s", lease->version);
	}

	if (!turn_is_held(lease)) {
		judgement.state = TURN_FREE;
		return judgement;
	}
	if (lease->mark.is_reservation) {
		judgement.state = TURN_LAPSED;
		return judgement;
	}
	/* No commit comes without a mark, and no mark can follow once we have changed the Lease. */
	if (!lease->mark.is_set && now >= progress->first_seen + TURN_DURATION) {
		judgement.state = TURN_LAPSED;
		return judgement;
	}
	if (!lease->mark.is_set) {
		snprintf(judgement.reason, sizeof judgement.reason, "it has not committed yet");
		judgement.look_again_at = progress->first_seen + TURN_DURATION;
		return judgement;
	}

	/* A pod that has Succeeded is Healthy, but serves nobody. */
	bool is_healthy = mirror && health_judge(mirror, &fault) == HEALTH_HEALTHY && !pod_finished(mirror);
	note_run(progress, mirror, is_healthy, now);
	judgement.may_be_stuck = !is_healthy || !was_read_after_mark(&lease->mark, mirror);
	if (!mirror)
		snprintf(judgement.reason, sizeof judgement.reason, "it has no mirror pod");
	else if (!is_healthy)
		snprintf(judgement.reason, sizeof judgement.reason, "its pod is not well: %s", fault.data);
	else if (is_back_after_reboot(evidence))
		judgement = (struct turn_judgement){.state = TURN_INTERRUPTED, .look_again_at = NEVER};
	else if (was_read_after_mark(&lease->mark, mirror))
		judge_new_pod(progress, evidence, now, &judgement);
	else
		judge_old_pod(progress, evidence, now, &judgement);
	return judgement;
}

static void forget_failure(struct turn_lease *lease, size_t index)
{
	size_t last = MOST_FAILED_CHANGES - 1;

	memmove(&lease->failures[index], &lease->failures[index + 1], (last - index) * sizeof lease->failure);
	lease->failures[last] = (struct failed_change){0};
}

void turn_add_failure(struct turn_lease *lease, const struct failed_change *failure)
{
	for (size_t i = MOST_FAILED_CHANGES; i-- > 0;)
		if (digest_equal(&lease->failures[i].change.exact, &failure->change.exact))
			forget_failure(lease, i);
	memmove(&lease->failures[1], &lease->failures[0], (MOST_FAILED_CHANGES - 1) * sizeof *failure);
	lease->failures[0] = *failure;
}

void turn_note_failure(struct turn_lease *lease, const char *reason)
{
	struct failed_change failure = {.holder = lease->holder, .change = lease->mark.change};

	snprintf(failure.reason, sizeof failure.reason, "%s", reason);
	turn_add_failure(lease, &failure);
}

void turn_note_success(struct turn_lease *lease)
{
	const struct change_id *change = &lease->mark.change;
	const struct turn_name node = turn_holder_node(&lease->holder);

	/* A rollback and a restart in place have no change to their name. */
	if (is_empty(change->exact.hex))
		return;
	for (size_t i = MOST_FAILED_CHANGES; i-- > 0;) {
		const struct failed_change *failure = &lease->failures[i];

		if (turn_holder_is_on(&failure->holder, node.text) ||
		    digest_equal(&failure->change.exact, &change->exact) ||
		    digest_equal(&failure->change.shape, &change->shape))
			forget_failure(lease, i);
	}
}

static bool holder_has_failed(const struct turn_lease *lease)
{
	for (size_t i = 0; i < MOST_FAILED_CHANGES; i++)
		if (streq(lease->failures[i].holder.id, lease->holder.id))
			return true;
	return false;
}

void turn_end(struct turn_lease *lease, enum turn_state how)
{
	/* A holder that has said why it failed knew more than we do. The pod that is well is then the old
	 * one. */
	if (how == TURN_ROLLED_BACK && !holder_has_failed(lease))
		turn_note_failure(lease, "the pod that it replaced is running again");
	if (how == TURN_POD_WELL && !holder_has_failed(lease))
		turn_note_success(lease);

	lease->holder = (struct turn_holder){0};
	lease->mark = (struct turn_mark){0};
	lease->since = 0;
}

static bool is_on_our_node(const struct turn_holder *holder, const struct turn_holder *self)
{
	return turn_holder_is_on(holder, turn_holder_node(self).text);
}

/* The time in the Lease can only cut our own count short, so a clock that is wrong holds up no repair. */
static bool was_marked_lately(const struct turn_view *view, msec_t patience, msec_t now)
{
	return turn_is_marked(&view->written) && view->age < patience &&
	       now - view->written.since < STALL_TIME;
}

bool turn_has_stalled_our_api_server(const struct turn_view *etcd, const struct turn_holder *self, msec_t now)
{
	return is_on_our_node(&etcd->written.holder, self) && was_marked_lately(etcd, STALL_TIME, now);
}

bool turn_may_have_upset_us(const struct turn_view *turn, const struct turn_holder *self, msec_t now)
{
	return turn_is_held(&turn->ended) && !is_on_our_node(&turn->written.holder, self) &&
	       was_marked_lately(turn, ELECTION_TIME, now);
}

bool turn_may_be_undone(const struct turn_view *turn, const struct turn_holder *self, msec_t now)
{
	return !is_on_our_node(&turn->written.holder, self) && was_marked_lately(turn, STALL_TIME, now);
}

enum sibling_turn turn_judge_sibling(const struct turn_view *sibling, const struct turn_holder *self,
                                     msec_t now)
{
	const struct turn_lease *lease = &sibling->ended;

	if (streq(lease->holder.id, self->id))
		return SIBLING_CLEAR;
	if (!turn_is_held(lease))
		return SIBLING_TO_TAKE;
	/* A turn of our node that is stuck keeps the others out, and our change may be what ends it. */
	if (is_on_our_node(&lease->holder, self) && turn_is_marked(lease) &&
	    !was_marked_lately(sibling, STALL_TIME, now))
		return SIBLING_CLEAR;
	return SIBLING_BUSY;
}

const struct failed_change *turn_forbids(const struct turn_lease *lease,
                                         const struct turn_candidate *candidate)
{
	for (size_t i = 0; i < MOST_FAILED_CHANGES && !candidate->pod_is_down; i++) {
		const struct failed_change *failure = &lease->failures[i];
		bool is_being_retried = digest_equal(&lease->mark.change.exact, &failure->change.exact) &&
		                        !streq(lease->holder.id, failure->holder.id);

		/* The node where it failed may try again, and the others then wait to see how that ends. */
		if (is_on_our_node(&failure->holder, &candidate->self) || is_being_retried)
			continue;
		if (digest_equal(&failure->change.exact, &candidate->change.exact))
			return failure;

		/* A run that began before the failure cannot be the cure for it, so a likeness is enough. */
		bool is_news = i == 0 && !streq(failure->holder.id, candidate->earlier_failure.id);
		if (is_news && digest_equal(&failure->change.shape, &candidate->change.shape))
			return failure;
	}
	return NULL;
}

enum turn_step turn_next_step(const struct turn_lease *lease, msec_t age,
                              const struct turn_candidate *candidate)
{
	bool is_ours = streq(lease->holder.id, candidate->self.id);

	/*
	 * Our node's pod is the one that may be down, so another change to it costs no second member. Unless
	 * it is down, an earlier run that has not committed first gets the time in which it still may.
	 */
	bool earlier_run_is_done =
	        digest_equal(&lease->mark.manifest, &candidate->live) || age >= TURN_DURATION;
	bool inherits = !is_ours && lease->mark.is_set && is_on_our_node(&lease->holder, &candidate->self) &&
	                (candidate->pod_is_down || earlier_run_is_done);

	if (turn_forbids(lease, candidate))
		return STEP_STOP;
	if (turn_is_held(lease) && !is_ours && !inherits && !candidate->pod_is_down)
		return STEP_WAIT_FOR_HOLDER;
	if (candidate->sibling == SIBLING_BUSY && !candidate->pod_is_down)
		return STEP_WAIT_FOR_HOLDER;
	if (!candidate->peers_are_well)
		return STEP_WAIT_FOR_PEERS;
	if (candidate->sibling == SIBLING_TO_TAKE && !candidate->pod_is_down)
		return STEP_TAKE;
	if (inherits)
		return STEP_MARK;
	if (candidate->pod_is_down)
		return STEP_REPAIR;
	return is_ours ? STEP_MARK : STEP_TAKE;
}
