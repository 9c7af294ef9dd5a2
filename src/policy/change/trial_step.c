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

/* While its API server is down, a kubelet starts a pod 30 s late or more. */
#define LATE_KUBELET SECONDS(90)
/* The most time that a pod which started late gets beyond the budget. */
#define START_UP_TIME SECONDS(60)
/* kube-apiserver waits 20 s for etcd. If it exits much sooner, it has refused its own flags or files. */
#define REFUSAL_TIME SECONDS(5)

struct trial_progress trial_progress_new(struct instant now)
{
	return (struct trial_progress){.began = now};
}

void trial_progress_note(struct trial_progress *progress, const struct readiness *readiness, msec_t now)
{
	const struct runtime_container *crash = readiness->crash;

	if (readiness->old_pod_runs)
		progress->old_pod_seen_at = now;
	else if (readiness->sandbox && !progress->new_pod_started_at)
		progress->new_pod_started_at = now;

	/* The runtime also keeps a crash from long ago, which says nothing about this trial. */
	if (crash && crash->finished_at >= progress->began.wall && !streq(crash->id, progress->last_crash)) {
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

static bool has_certainly_failed(const struct trial_progress *progress, const struct readiness *readiness)
{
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

	if (!readiness->from_node || (rules->rollback == ROLLBACK_NEVER && !rules->is_recovery))
		return budget_ends;
	if (readiness->old_pod_runs)
		return later(budget_ends, began + rules->old_grace_period + KUBELET_DELAY);
	if (progress->new_pod_started_at)
		return later(budget_ends,
		             progress->new_pod_started_at + earlier(rules->budget, START_UP_TIME));

	msec_t free_to_start = later(began, progress->old_pod_seen_at);
	if (readiness->api_server_is_down)
		return later(budget_ends, free_to_start + LATE_KUBELET);
	return later(budget_ends, free_to_start + earlier(rules->budget, KUBELET_DELAY));
}

static enum trial_action action_at_the_end(const struct trial_rules *rules,
                                           const struct trial_progress *progress,
                                           const struct readiness *readiness)
{
	if (rules->rollback == ROLLBACK_NEVER || (rules->is_mend && !progress->has_failed))
		return TRIAL_GIVE_UP;
	if (rules->rollback == ROLLBACK_UNCONFIRMED || progress->has_failed)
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
	msec_t proved_at = progress->well_since ? progress->well_since + rules->ready_for : NEVER;
	bool proved = readiness->state == POD_WELL && now >= proved_at;

	decision.look_again_at = decision.ends_at;
	if (now < proved_at)
		decision.look_again_at = earlier(decision.ends_at, proved_at);

	if (proved && !readiness->needs_fresh_mirror) {
		decision.action = TRIAL_CONFIRM;
	} else if (rules->rollback != ROLLBACK_NEVER && has_certainly_failed(progress, readiness)) {
		decision.action = TRIAL_GO_BACK;
	} else if (now >= decision.ends_at) {
		decision.action = action_at_the_end(rules, progress, readiness);
	} else if (proved) {
		decision.action = TRIAL_LOOK_AFRESH;
	}
	return decision;
}
