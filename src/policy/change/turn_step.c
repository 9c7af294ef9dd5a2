/* Every duration here is measured by the node that judges. No time from another node is compared with ours.
 */
#include "guard/policy/change/turn_step.h"

#include <inttypes.h>
#include <stdio.h>

#include "guard/policy/mirror.h"
#include "guard/policy/pods/health.h"

/* A kubelet reports on its pods as often as it renews its Lease, so a whole period lies between two renewals.
 */
#define HEARTBEATS_NEEDED 2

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

static void judge_new_pod(const struct turn_progress *progress, const struct turn_mark *mark,
                          const struct pod *mirror, msec_t now, struct turn_judgement *judgement)
{
	if (!mark->read_after && has_replaced_hash(mark, mirror)) {
		judgement->state = TURN_ROLLED_BACK;
		return;
	}

	/* A holder that tries its pod knows more than the mirror pod does, so it gets the time to say so. */
	msec_t ends_at = progress->well_since + mark->ready_for + TURN_DURATION;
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
	else if (was_read_after_mark(&lease->mark, mirror))
		judge_new_pod(progress, &lease->mark, mirror, now, &judgement);
	else
		judge_old_pod(progress, evidence, now, &judgement);
	return judgement;
}

void turn_note_failure(struct turn_lease *lease, const char *reason)
{
	lease->failure = (struct failed_change){.holder = lease->holder, .change = lease->mark.change};
	snprintf(lease->failure.reason, sizeof lease->failure.reason, "%s", reason);
}

/* Whether the holder is making the change that an earlier holder failed with. */
static bool is_second_try(const struct turn_lease *lease)
{
	return digest_equal(&lease->mark.change.exact, &lease->failure.change.exact) &&
	       !streq(lease->holder.id, lease->failure.holder.id);
}

void turn_end(struct turn_lease *lease, enum turn_state how)
{
	if (how == TURN_ROLLED_BACK)
		turn_note_failure(lease, "the pod that it replaced is running again");
	if (how == TURN_POD_WELL && is_second_try(lease))
		lease->failure = (struct failed_change){0};

	lease->holder = (struct turn_holder){0};
	lease->mark = (struct turn_mark){0};
	lease->since = 0;
}

bool turn_forbids(const struct turn_lease *lease, const struct turn_candidate *candidate)
{
	const struct failed_change *failure = &lease->failure;

	if (is_empty(failure->holder.id) || candidate->pod_is_down)
		return false;
	/* The node where it failed may try again, and the others then wait to see how that ends. */
	if (turn_holder_is_on(&failure->holder, turn_holder_node(&candidate->self).text) ||
	    is_second_try(lease))
		return false;
	if (digest_equal(&failure->change.exact, &candidate->change.exact))
		return true;

	/* A run that began before the failure cannot be the cure for it, so a likeness is enough to stop it.
	 */
	return !streq(failure->holder.id, candidate->earlier_failure.id) &&
	       digest_equal(&failure->change.shape, &candidate->change.shape);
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
	bool inherits = !is_ours && lease->mark.is_set &&
	                turn_holder_is_on(&lease->holder, turn_holder_node(&candidate->self).text) &&
	                (candidate->pod_is_down || earlier_run_is_done);

	if (turn_forbids(lease, candidate))
		return STEP_STOP;
	if (turn_is_held(lease) && !is_ours && !inherits && !candidate->pod_is_down)
		return STEP_WAIT_FOR_HOLDER;
	if (!candidate->peers_are_well)
		return STEP_WAIT_FOR_PEERS;
	if (inherits)
		return STEP_MARK;
	if (candidate->pod_is_down)
		return STEP_MEND;
	return is_ours ? STEP_MARK : STEP_TAKE;
}
