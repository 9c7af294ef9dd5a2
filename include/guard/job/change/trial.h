/*
 * Tries the revision that has just gone live: confirms it, gives up on it, or goes back and sees the old pod
 * run again. A trial advances in steps that never wait, so `resume` can run several at once.
 */
#pragma once

#include "guard/job/change/checkup.h"
#include "guard/job/change/confirmation.h"
#include "guard/job/change/rollback_safety.h"
#include "guard/store/trial_file.h"

struct trial_request {
	const char *pod;
	struct version version;
	/* It went live by a rollback, which must not be run again: that would go a step further. */
	bool is_rollback;
	/* Another process began it. A crash since then counts. */
	bool is_resumed;
};

enum recovery {
	RECOVERY_NOT_SEEN,
	RECOVERY_SEEN,
	RECOVERY_FAILED,
};

/* Zero is empty. */
struct trial_outcome {
	/* OK if the revision was confirmed. */
	struct verdict verdict;
	/* Set if we went back. */
	struct version went_back_to;
	/* It was a new pod, and we have taken its manifest out again. */
	bool was_removed;
	enum recovery recovery;
	/* The failed container's last lines. */
	struct strings log;
	bool failed_a_check;
	/* The parts of the verdict: what happened, why, and what kept us from going back or the old pod from
	 * recovering. */
	char event[640], cause[1024], obstacle[640];
	/* Why it failed, in our own words alone, so that it may leave the node. */
	char summary[256];
	/* The node restarted during the trial, which is no fault of the change. */
	bool interrupted_by_reboot;
};

void trial_outcome_clear(struct trial_outcome *outcome);

enum trial_phase {
	TRIAL_JUDGING,
	/* We have gone back, and wait for the old pod. */
	TRIAL_RECOVERING,
	TRIAL_OVER,
};

/* Zero is closed. It must stay in place. */
struct trial {
	enum trial_phase phase;
	struct trial_outcome outcome;
	/* The owner sets these before trial_open(). With no file, the change must have no fallback. */
	struct stored_change stored;
	struct trial_file file;
	struct checkup checkup;

	/* The rest is private. */
	struct session *session;
	struct trial_request request;
	enum program program;
	struct trial_rules rules;
	struct confirmation confirmation;
	struct deadline deadline;
	bool reported_start, reported_probes;
	/* The container whose lines are in the outcome. */
	char logged_container[64];
	/* The line of its log that explains, or NULL. */
	char *log_cause;
	/* The failed check that we wait for, and how it failed first. Its words may change with each round.
	 */
	const char *awaited_check;
	char *awaited_reason;
	/* What going back would do to the data. It is known once the revision has failed. */
	struct rollback_safety safety;
	/* Since the failed pod has exited, we have dealt with what it left in etcd. */
	bool has_cleaned_up;
};

/* Starts the clock. */
void trial_open(struct trial *trial, struct session *session, const struct trial_request *request);
/* Unless the trial is over, it stays open for `resume`. */
void trial_clear(struct trial *trial);

/* Observes, decides and acts once. Unless the trial is then over, wait until `*wake` and call it again. */
int trial_advance(struct trial *trial, msec_t *wake, struct error *err);
/* Advances the trial until it has reached that phase, or a later one. */
int trial_run(struct trial *trial, enum trial_phase until, struct error *err);

/* Goes back at once, without looking at the pod, and does not wait for the old one. The trial is then over.
 */
int trial_abandon(struct trial *trial, const char *why, struct error *err);
/* After a signal: cancels the trial if that was SIGINT, and replaces the advice with what holds now. */
void trial_interrupt(struct trial *trial, struct error *err);
