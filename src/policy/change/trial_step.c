/* The trial policy: what one look adds to those before it, and what to do about the sum. */
#include "guard/policy/change/trial_step.h"

#include <stdio.h>

#include "guard/policy/mirror.h"

enum {
	/* The kubelet retries at once after one crash, and backs off after the second. */
	CERTAIN_CRASHES = 2,
	/* A mirror pod lags, and does not say whose fault a crash was, so it must show more. */
	CERTAIN_RESTARTS = 2,
};

/* While its API server is down, a kubelet starts a pod 30 s late or more. One that has not by now never will.
 */
#define LATE_KUBELET SECONDS(85)
/* A kubelet may first spend 34 s on the old mirror pod, and only then stop the pod. */
#define STUCK_KUBELET SECONDS(60)
#define CHECK_INTERVAL SECONDS(1)
/* A program that works for less than this share of the time is not still starting. */
#define IDLE_PERCENT 10
/* The most time that a pod which started late gets beyond the budget. */
#define START_UP_TIME SECONDS(60)
/* kube-apiserver waits 20 s for etcd. If it exits much sooner, it has refused its own flags or files. */
#define REFUSAL_TIME SECONDS(5)

struct trial_progress trial_progress_new(struct instant now)
{
	return (struct trial_progress){.began = now};
}

/* A slow start shows in the probe's answer, or in the work that the program does while it gives none. */
static void note_stuck_probe(struct trial_progress *progress, const struct readiness *readiness, msec_t now)
{
	const struct container_probes *probes = readiness->failing_probes;
	bool is_refused = probes && probes->failure == FAILED_REFUSED;
	bool is_unreachable = probes && probes->failure == FAILED_UNREACHABLE && probes->work;

	if (readiness->state != POD_UNREADY || (!is_refused && !is_unreachable)) {
		progress->stuck_since = 0;
		return;
	}

	bool has_worked = is_unreachable && probes->work - progress->work_when_stuck >
	                                            PATIENCE_WITH_REFUSAL * IDLE_PERCENT / 100;
	if (!progress->stuck_since || has_worked) {
		progress->stuck_since = now;
		progress->work_when_stuck = probes->work;
	}
}

void trial_progress_note(struct trial_progress *progress, const struct readiness *readiness, msec_t now)
{
	const struct runtime_container *crash = readiness->crash;

	if (readiness->old_pod_runs)
		progress->old_pod_seen_at = now;
	else if (readiness->sandbox && !progress->new_pod_started_at)
		progress->new_pod_started_at = now;

	/* The runtime also keeps a crash from long ago, which says nothing about this trial. */
	if (crash && crash->finished_at >= progress->began.wall - readiness->clock_set_back &&
	    !streq(crash->id, progress->last_crash)) {
		snprintf(progress->last_crash, sizeof progress->last_crash, "%s", crash->id);
		progress->crashes++;
		progress->has_failed = true;
	}
	if (readiness->state == POD_FAILING ||
	    (progress->well_since && readiness->restarts > progress->restarts))
		progress->has_failed = true;
	progress->restarts = readiness->restarts;

	if (readiness->state != POD_WELL && readiness->state != POD_DOUBTFUL) {
		progress->well_since = 0;
	} else if (!progress->well_since || !streq(progress->run, readiness->run)) {
		snprintf(progress->run, sizeof progress->run, "%s", readiness->run);
		progress->well_since = now;
	}
	progress->has_served |= progress->well_since != 0;

	note_stuck_probe(progress, readiness, now);
	if (readiness->state != POD_UNSEEN || !readiness->unprobed_for)
		progress->unprobed_since = 0;
	else if (!progress->unprobed_since)
		progress->unprobed_since = now;
}

void trial_progress_note_checks(struct trial_progress *progress, const struct check_round *round,
                                msec_t began)
{
	/* A program that is still starting may fail any check for a while, unless the answer is certain. */
	bool counts = round->has_failure && (progress->well_since || progress->unprobed_since ||
	                                     round->patience <= PATIENCE_WITH_QUORUM);

	/* A graver failure has to last for its own time. */
	if (!counts)
		progress->failing_since = 0;
	else if (!progress->failing_since || round->patience < progress->round.patience)
		progress->failing_since = began;

	if (!round->leads)
		progress->leading_since = 0;
	else if (!progress->leading_since)
		progress->leading_since = began;

	progress->has_served |= round->has_served;
	progress->round = *round;
	progress->checked_at = began;
}

/* Only the new pod's own answers count, so all its containers must run, and none of the old pod's. */
static bool can_be_checked(const struct trial_progress *progress, const struct readiness *readiness)
{
	return progress->well_since || progress->unprobed_since || readiness->failing_probes;
}

/*
 * A kubelet with no API server can take 20 s or more to retry a container, and here all of that is outage.
 * So one crash is enough if neither etcd nor the old pod, by holding the port, can have caused it.
 */
static bool api_server_refuses_to_start(const struct trial_progress *progress,
                                        const struct runtime_container *crashed)
{
	msec_t started_at = progress->began.monotonic + (crashed->started_at - progress->began.wall);

	return streq(crashed->name, "kube-apiserver") &&
	       started_at > later(progress->began.monotonic, progress->old_pod_seen_at) &&
	       crashed->finished_at - crashed->started_at < REFUSAL_TIME;
}

static bool has_certainly_failed(const struct trial_rules *rules, const struct trial_progress *progress,
                                 const struct readiness *readiness, msec_t now)
{
	if (progress->failing_since && can_be_checked(progress, readiness) &&
	    progress->checked_at >= progress->failing_since + progress->round.patience)
		return true;
	/* A repaired pod may be waiting for a peer that has yet to be repaired. */
	if (progress->stuck_since && rules->knows_program && !rules->is_repair &&
	    now >= progress->stuck_since + PATIENCE_WITH_REFUSAL)
		return true;
	if (readiness->state != POD_FAILING)
		return false;
	if (!readiness->from_node)
		return readiness->restarts >= CERTAIN_RESTARTS;
	if (readiness->hopeless)
		return true;
	if (!readiness->culprit)
		return false;
	if (readiness->api_server_is_down && api_server_refuses_to_start(progress, readiness->culprit))
		return true;
	/* Two containers that each crash once, as when one needs the other, are no crash loop. */
	return progress->crashes >= CERTAIN_CRASHES && readiness->culprit->attempt > 0;
}

/*
 * Before we undo a revision for being late, it must have had its chance. The old pod's slow exit and the
 * kubelet's delay are not its fault, so they can carry the trial past its budget. Only the runtime shows
 * them.
 */
static msec_t end_of_trial(const struct trial_rules *rules, const struct trial_progress *progress,
                           const struct readiness *readiness)
{
	msec_t began = progress->began.monotonic;
	msec_t budget_ends = began + rules->budget;

	/* By then the kubelet would have killed it if it failed, and there is no more to learn. */
	if (progress->unprobed_since && rules->is_offline && !progress->failing_since)
		return earlier(budget_ends,
		               progress->unprobed_since + rules->ready_for + readiness->unprobed_for);
	if (!readiness->from_node || (rules->rollback == ROLLBACK_NEVER && !rules->is_recovery))
		return budget_ends;
	if (readiness->old_pod_runs)
		return later(budget_ends, began + rules->old_grace_period + KUBELET_DELAY);
	if (progress->new_pod_started_at)
		return later(budget_ends,
		             progress->new_pod_started_at + earlier(rules->budget, START_UP_TIME));

	msec_t free_to_start = later(began, progress->old_pod_seen_at);
	if (rules->is_repair || rules->is_recovery)
		return later(budget_ends, free_to_start + (readiness->api_server_is_down
		                                                   ? LATE_KUBELET
		                                                   : earlier(rules->budget, KUBELET_DELAY)));
	if (readiness->api_server_is_down)
		return free_to_start + LATE_KUBELET;
	return clamp(budget_ends, free_to_start + earlier(rules->budget, KUBELET_DELAY),
	             free_to_start + LATE_KUBELET);
}

static enum trial_action action_at_the_end(const struct trial_rules *rules,
                                           const struct trial_progress *progress,
                                           const struct readiness *readiness)
{
	bool has_failed = progress->has_failed || progress->failing_since;

	if (rules->rollback == ROLLBACK_NEVER || (rules->is_repair && !has_failed))
		return TRIAL_GIVE_UP;
	if (has_failed)
		return TRIAL_GO_BACK;
	/* It runs and has never crashed. That we cannot probe it is no fault of the change. */
	if (readiness->from_node && readiness->state == POD_UNSEEN && !readiness->failing_probes)
		return TRIAL_GIVE_UP;
	if (rules->rollback == ROLLBACK_UNCONFIRMED)
		return TRIAL_GO_BACK;

	/* A mirror pod that is missing or unready may only be out of date. The runtime never is. */
	if (readiness->from_node && (readiness->state == POD_NOT_STARTED || readiness->state == POD_UNREADY))
		return TRIAL_GO_BACK;
	return TRIAL_GIVE_UP;
}

struct trial_decision trial_decide(const struct trial_rules *rules, const struct trial_progress *progress,
                                   const struct readiness *readiness, msec_t now)
{
	struct trial_decision decision = {.action = TRIAL_WAIT,
	                                  .ends_at = end_of_trial(rules, progress, readiness)};
	/* A leader starts its work only once it leads, so it has to stay up from then on. */
	msec_t proved_at = progress->well_since
	                           ? later(progress->well_since, progress->leading_since) + rules->ready_for
	                           : NEVER;
	bool proved = readiness->state == POD_WELL && now >= proved_at;

	/* The checks are put as soon as the pod runs, until they pass, and once more at the end. */
	msec_t check_at = NEVER;
	if (rules->has_checks && can_be_checked(progress, readiness)) {
		bool have_passed = progress->well_since && progress->checked_at >= progress->well_since &&
		                   !progress->round.has_failure;

		check_at = progress->checked_at + CHECK_INTERVAL;
		if (progress->checked_at < progress->well_since)
			check_at = now;
		else if (have_passed && progress->checked_at < proved_at)
			check_at = proved_at;
		proved &= have_passed && progress->checked_at >= proved_at && progress->round.is_complete;
		if (readiness->state == POD_WELL && have_passed && !progress->round.is_complete &&
		    now >= proved_at)
			check_at = now;
	}

	decision.look_again_at = earlier(decision.ends_at, check_at);
	if (now < proved_at)
		decision.look_again_at = earlier(decision.look_again_at, proved_at);

	if (proved && !readiness->needs_fresh_mirror)
		decision.action = TRIAL_CONFIRM;
	else if (rules->rollback != ROLLBACK_NEVER && has_certainly_failed(rules, progress, readiness, now))
		decision.action = TRIAL_GO_BACK;
	else if (now >= check_at && !proved && progress->checked_at < decision.ends_at)
		decision.action = TRIAL_CHECK;
	else if (now >= decision.ends_at)
		decision.action = action_at_the_end(rules, progress, readiness);
	else if (proved)
		decision.action = TRIAL_LOOK_AFRESH;
	return decision;
}

bool trial_kubelet_is_stuck(const struct trial_rules *rules, const struct trial_progress *progress,
                            const struct readiness *readiness, msec_t now)
{
	msec_t time_to_stop = STUCK_KUBELET + (readiness->old_pod_runs ? rules->old_grace_period : 0);

	/* The sandbox goes a moment after its last container. */
	if (!readiness->old_pod_runs && now < progress->old_pod_seen_at + KUBELET_DELAY)
		return false;
	return readiness->old_sandbox && !readiness->sandbox &&
	       now >= progress->began.monotonic + time_to_stop;
}
