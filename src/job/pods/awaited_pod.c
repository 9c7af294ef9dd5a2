/*
 * A confirmation here is a trial with no budget and no rollback, of a revision that someone else made live.
 * It goes by the mirror pod alone: the runtime would have to be polled, and a pod can stay unready for days.
 */
#include "guard/job/pods/awaited_pod.h"

#include <inttypes.h>

#include "guard/job/change/confirmation.h"
#include "guard/policy/history.h"

#define LOCK_INTERVAL 200

struct awaited_pod {
	const struct awaiting *awaiting;
	char *name;
	struct snapshot snapshot;
	/* Its code is 0 if the snapshot was read. */
	struct error unreadable;

	struct confirmation confirmation;
	/* What the last look at the mirror pod found, and when time alone may change that. */
	bool proved;
	struct buffer reason;
	msec_t due;
	/* After the commit lock was busy. */
	msec_t next_lock_attempt;
};

static bool is_confirming(const struct awaited_pod *awaited)
{
	return awaited->confirmation.session != NULL;
}

static void stop_confirming(struct awaited_pod *awaited)
{
	confirmation_clear(&awaited->confirmation);
	awaited->proved = false;
	buffer_clear(&awaited->reason);
	awaited->due = NEVER;
}

struct awaited_pod *awaited_pod_new(const struct awaiting *awaiting, const char *name)
{
	struct awaited_pod *awaited = xcalloc(1, sizeof *awaited);

	awaited->awaiting = awaiting;
	awaited->name = xstrdup(name);
	awaited_pod_read(awaited);
	return awaited;
}

void awaited_pod_free(struct awaited_pod **awaited)
{
	if (!*awaited)
		return;
	stop_confirming(*awaited);
	snapshot_clear(&(*awaited)->snapshot);
	free((*awaited)->name);
	free(TAKE(*awaited));
}

const char *awaited_pod_name(const struct awaited_pod *awaited)
{
	return awaited->name;
}

void awaited_pod_read(struct awaited_pod *awaited)
{
	AUTO(store_close) struct store store = {0};
	struct snapshot *snapshot = &awaited->snapshot;

	snapshot_clear(snapshot);
	awaited->unreadable = (struct error){0};
	if (store_open(awaited->awaiting->session->layout, &store, &awaited->unreadable) < 0 ||
	    snapshot_read(&store, awaited->name, snapshot, &awaited->unreadable) < 0) {
		stop_confirming(awaited);
		return;
	}
	if (history_is_confirmed(snapshot) || !confirmation_follows(&awaited->confirmation, snapshot))
		stop_confirming(awaited);
}

/* Judges the mirror pod as it is known now. */
static int look_at_mirror(struct awaited_pod *awaited, struct deadline deadline, struct error *err)
{
	const struct trial_rules rules = {.budget = NEVER, .ready_for = awaited->awaiting->ready_for};
	const struct client *client = awaited->awaiting->session->client;
	struct confirmation *confirmation = &awaited->confirmation;
	struct trial_decision decision;

	if (watch_sync(&confirmation->pod.mirror.watch, deadline, err) < 0)
		return -1;
	/* While the API server was away, the kubelet could not tell it of a crash. So the count starts again.
	 */
	if (client->last_failure > confirmation->progress.well_since)
		confirmation->progress = trial_progress_new(instant_now());

	awaited->due = NEVER;
	if (confirmation_look(confirmation, &rules, deadline, &decision, &awaited->due, err) < 0)
		return -1;
	buffer_clear(&awaited->reason);
	confirmation_describe(confirmation, rules.ready_for, &awaited->reason);

	awaited->proved = decision.action == TRIAL_CONFIRM || decision.action == TRIAL_LOOK_AFRESH;
	if (monotonic_now() < awaited->next_lock_attempt) {
		awaited->proved = false;
		awaited->due = earlier(awaited->due, awaited->next_lock_attempt);
	}
	return 0;
}

int awaited_pod_observe(struct awaited_pod *awaited, struct deadline deadline, bool *news, struct error *err)
{
	if (!is_confirming(awaited))
		return 0;

	bool was_proved = awaited->proved;
	AUTO_FREE char *old_reason = xstrdup(awaited->reason.data);
	if (look_at_mirror(awaited, deadline, err) < 0)
		return -1;
	if (awaited->proved != was_proved || !streq(awaited->reason.data, old_reason))
		*news = true;
	return 0;
}

enum recording {
	RECORDED,
	/* Another writer holds the lock, or has replaced the manifest that proved itself. */
	RECORDING_OVERTAKEN,
	RECORDING_FAILED,
};

static enum recording record_confirmation(const struct awaited_pod *awaited, struct error *problem)
{
	AUTO(store_close) struct store store = {0};
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	struct verdict busy = {0};

	if (store_take_locks(awaited->awaiting->session->layout, &store, &busy, problem) < 0)
		return RECORDING_FAILED;
	if (busy.kind != VERDICT_OK)
		return RECORDING_OVERTAKEN;
	if (snapshot_read(&store, awaited->name, &snapshot, problem) < 0)
		return RECORDING_FAILED;
	if (!confirmation_follows(&awaited->confirmation, &snapshot))
		return RECORDING_OVERTAKEN;
	if (commit_confirmation(&store, &snapshot, problem) < 0)
		return RECORDING_FAILED;
	return RECORDED;
}

/* Has a fresh list bear out a confirmation that is proved, and records it. Either step may leave it unproved.
 */
static int finish_confirming(struct awaited_pod *awaited, struct deadline deadline, struct error *err)
{
	const struct session *session = awaited->awaiting->session;
	struct error problem = {0};

	watch_ask_again(&awaited->confirmation.pod.mirror.watch);
	if (look_at_mirror(awaited, deadline, err) < 0)
		return -1;
	if (!awaited->proved || session->dry_run)
		return 0;

	switch (record_confirmation(awaited, &problem)) {
	case RECORDED:
		confirmation_report_ready(&awaited->confirmation, awaited->name,
		                          awaited->awaiting->ready_for);
		break;
	case RECORDING_OVERTAKEN:
		awaited->proved = false;
		awaited->next_lock_attempt = monotonic_now() + LOCK_INTERVAL;
		awaited->due = awaited->next_lock_attempt;
		break;
	case RECORDING_FAILED:
		report_warning(session->report, "the confirmation of %s was not recorded: %s", awaited->name,
		               problem.message);
		break;
	}
	return 0;
}

/* The verdict on the evidence that we hold. */
static void decide(const struct awaited_pod *awaited, int64_t wanted, struct verdict *verdict)
{
	const struct snapshot *snapshot = &awaited->snapshot;

	if (awaited->unreadable.code) {
		verdict_set(verdict, VERDICT_BLOCKED, "%s", awaited->unreadable.message);
		return;
	}

	int64_t live = snapshot->live.problem ? NO_REVISION : history_cluster_revision(snapshot);
	if (live == NO_REVISION)
		verdict_set(verdict, VERDICT_BLOCKED, "needs revision %" PRId64 " of %s, but none is live",
		            wanted, awaited->name);
	else if (live < wanted)
		verdict_set(verdict, VERDICT_BLOCKED,
		            "needs revision %" PRId64 " of %s, but %" PRId64 " is live", wanted,
		            awaited->name, live);
	else if (history_is_confirmed(snapshot) || awaited->proved)
		verdict_set(verdict, VERDICT_OK, "revision %" PRId64 " of %s is confirmed ready", live,
		            awaited->name);
	else
		verdict_set(verdict, VERDICT_BLOCKED,
		            "revision %" PRId64 " of %s is live, but not confirmed: %s", live, awaited->name,
		            buffer_text(&awaited->reason));
}

static bool needs_confirming(const struct awaited_pod *awaited, int64_t wanted)
{
	const struct snapshot *snapshot = &awaited->snapshot;

	if (awaited->unreadable.code || snapshot->live.problem)
		return false;
	return history_cluster_revision(snapshot) >= wanted && !history_is_confirmed(snapshot);
}

int awaited_pod_judge(struct awaited_pod *awaited, int64_t revision, struct deadline deadline,
                      struct verdict *verdict, struct error *err)
{
	const struct awaiting *awaiting = awaited->awaiting;

	/* What we hold may be from before many other pods were released, and a rollback takes no time. */
	decide(awaited, revision, verdict);
	if (verdict->kind == VERDICT_OK)
		awaited_pod_read(awaited);

	if (needs_confirming(awaited, revision)) {
		if (!is_confirming(awaited)) {
			confirmation_start(&awaited->confirmation, awaiting->session,
			                   &awaiting->watch_options, &awaited->snapshot);
			if (look_at_mirror(awaited, deadline, err) < 0)
				return -1;
		}
		if (awaited->proved && finish_confirming(awaited, deadline, err) < 0)
			return -1;
	}
	decide(awaited, revision, verdict);
	return 0;
}

msec_t awaited_pod_due(const struct awaited_pod *awaited)
{
	return awaited->due;
}

int awaited_pod_arm(struct awaited_pod *awaited, struct deadline deadline, msec_t *wake, struct error *err)
{
	if (!is_confirming(awaited))
		return 0;
	*wake = earlier(*wake, awaited->due);
	return static_pod_watch_arm(&awaited->confirmation.pod, deadline, wake, err);
}
