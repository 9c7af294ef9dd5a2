/* The trial's steps. What is decided at each is in policy/change/trial_step.c, and how it is worded in
 * trial_report.c. */
#include "guard/job/change/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "go_back.h"
#include "guard/base/loop.h"
#include "guard/check/verify.h"
#include "guard/job/change/handover.h"
#include "guard/node/container_log.h"
#include "trial_report.h"

enum {
	LOG_LINES = 20
};

/* Anyone may replace the manifest, so the disk is read this often. */
#define DISK_INTERVAL SECONDS(1)
#define TIME_TO_RECORD SECONDS(10)
#define TIME_TO_READ_DATA SECONDS(20)
#define TIME_TO_GO_BACK MINUTES(2)
/* The old pod has proved itself before, so it only has to be seen running again. */
#define TIME_TO_RECOVER MINUTES(3)
#define RECOVERED_FOR SECONDS(2)

void trial_outcome_clear(struct trial_outcome *outcome)
{
	strings_clear(&outcome->log);
}

void trial_open(struct trial *trial, struct session *session, const struct trial_request *request)
{
	trial->session = session;
	trial->request = *request;
	trial->rules = trial->stored.change.trial;
	trial->rules.has_checks = trial->stored.baseline.passed.count > 0 || trial->stored.verify;
	trial->deadline = deadline_in(trial->rules.budget);
}

void trial_clear(struct trial *trial)
{
	confirmation_clear(&trial->confirmation);
	checkup_clear(&trial->checkup);
	stored_change_clear(&trial->stored);
	trial_file_release(&trial->file);
	trial_outcome_clear(&trial->outcome);
	free(TAKE(trial->log_cause));
	free(TAKE(trial->awaited_reason));
}

/* The phase helps `resume` and the next change. Going back must not wait for it, nor fail with it. */
static void store_phase(struct trial *trial, enum change_phase phase)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};
	struct verdict busy;

	trial->stored.phase = phase;
	if (disk_lock(trial->session, trial->request.pod, deadline_in(0), &disk, &busy, &ignored) == 0 &&
	    busy.kind == VERDICT_OK && version_equal(&disk.snapshot.live.version, &trial->request.version))
		change_file_write(&disk.store, trial->request.pod, &trial->request.version.manifest,
		                  &trial->stored, &ignored);
}

static void close_file(struct trial *trial)
{
	struct error problem = {0};

	if (trial_file_end(&trial->file, &problem) < 0)
		report_warning(trial->session->report, "the trial is over, but is still stored as open: %s",
		               problem.message);
}

static void finish(struct trial *trial)
{
	trial->phase = TRIAL_OVER;
	close_file(trial);
	watch_suspend(&trial->confirmation.pod.mirror.watch);
	report_progress(trial->session->report, NULL, 0);
}

/* Ends the trial, and returns true, if its manifest is no longer the live one. */
static bool finish_if_replaced(struct trial *trial, const struct snapshot *snapshot)
{
	if (version_equal(&snapshot->live.version, &trial->request.version) && snapshot->live.manifest.name)
		return false;
	trial_word_replaced(trial, snapshot);
	finish(trial);
	return true;
}

static void follow_live_pod(struct trial *trial, const struct snapshot *snapshot)
{
	struct watch_options options = session_watch_options(trial->session);
	struct error ignored = {0};

	options.patient = true;
	confirmation_start(&trial->confirmation, trial->session, &options, snapshot);
	if (trial->phase == TRIAL_JUDGING && trial->request.is_resumed)
		trial->confirmation.progress.began.wall = earlier(trial->stored.started_at, wall_now());
	/* A later boot looks like a step forward, so only a step back is taken from the stored change. */
	if (trial->phase == TRIAL_JUDGING)
		trial->confirmation.pod.booted_at =
		        later(trial->confirmation.pod.booted_at, trial->stored.booted_at);

	AUTO(component_clear) struct component component = component_of(&snapshot->live.manifest);
	trial->program = component.program;
	trial->rules.knows_program = component.program != PROGRAM_OTHER && component.launch != LAUNCH_HIDDEN;
	trial->rules.is_offline = !trial->session->client;

	/* With no budget there is one look and no wait, so that look has to block. */
	if (deadline_length(trial->deadline) == 0 && trial->session->client)
		watch_sync(&trial->confirmation.pod.mirror.watch, trial->deadline, &ignored);
}

static int confirm(struct trial *trial, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct verdict busy;

	int result =
	        disk_lock(trial->session, trial->request.pod, deadline_in(TIME_TO_RECORD), &disk, &busy, err);
	if (result < 0 && err->code >= FAILURE_SIGNAL)
		return -1;
	if (result == 0 && busy.kind == VERDICT_OK) {
		if (finish_if_replaced(trial, &disk.snapshot))
			return 0;
		result = commit_confirmation(&disk.store, &disk.snapshot, err);
	}
	disk_unlock(&disk);

	/* The pod is ready whether or not we can write that down. */
	if (result < 0 || busy.kind != VERDICT_OK)
		report_warning(trial->session->report, "the confirmation was not recorded: %s",
		               result < 0 ? err->message : busy.reason);
	finish(trial);
	trial_report_checks(trial);
	confirmation_report_ready(&trial->confirmation, trial->request.pod, trial->rules.ready_for);
	return 0;
}

/* The kubelet soon deletes the log of a pod that was replaced, so it is read before anything else is done. */
static void read_log(struct trial *trial)
{
	const struct readiness *readiness = &trial->confirmation.readiness;
	const struct runtime_container *container = readiness->culprit;
	struct error problem = {0};

	/* A container that crashed and runs again has said more in its last run than in this one. */
	if (readiness->crash && trial->confirmation.progress.crashes > 0 && readiness->state != POD_FAILING)
		container = readiness->crash;
	if (!container)
		return;

	AUTO_FREE char *path = container_log_path(readiness->sandbox, container);
	snprintf(trial->logged_container, sizeof trial->logged_container, "%s", container->name);
	if (path && container_log_tail(path, LOG_LINES, &trial->outcome.log, &problem) < 0)
		report_warning(trial->session->report, "%s", problem.message);
	if (path)
		trial->log_cause = container_log_cause(path);
}

static int judge_rollback(struct trial *trial, int64_t to_revision, msec_t patience, struct error *err)
{
	struct rollback_question question = {
	        .pod = trial->request.pod,
	        .to_revision = to_revision,
	        /* Of a trial that we took over, we have not seen the start. */
	        .service = trial->request.is_resumed ? MAY_HAVE_SERVED : HAS_NEVER_SERVED,
	        .serves_cluster = trial->checkup.has_seen_cluster,
	        .patience = patience,
	        .etcd_peers = &trial->stored.baseline.etcd_peers,
	};

	if (trial->confirmation.progress.has_served)
		question.service = HAS_SERVED;
	return rollback_judge_safety(trial->session, &question, &trial->safety, err);
}

/* The verdict says why. It stays "unconfirmed" unless the old manifest is live again. */
static int undo(struct trial *trial, struct error *err)
{
	const struct go_back_request request = {
	        .pod = trial->request.pod,
	        .to_revision = NO_REVISION,
	        .if_live = &trial->request.version,
	        .removes = trial->stored.change.fallback == FALLBACK_REMOVAL,
	};
	AUTO(commit_clear)
	struct commit commit = {
	        .terms = {.floor = trial->stored.change.floor, .keys_go_back = trial->stored.keys_go_back}};
	struct verdict obstacle = {0};
	int64_t from;

	store_phase(trial, CHANGE_GOING_BACK);
	if (go_back(trial->session, &request, deadline_in(TIME_TO_GO_BACK), &commit, &from, &obstacle, err) <
	    0) {
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		verdict_set(&obstacle, VERDICT_UNCONFIRMED, "%s", err->message);
		verdict_advise(&obstacle, "%s", err->advice);
	}

	if (obstacle.kind != VERDICT_OK)
		trial_word_not_undone(trial, &obstacle);
	else if (request.removes)
		trial->outcome.was_removed = true;
	else
		trial->outcome.went_back_to = commit.version;
	return 0;
}

static void judge_removal(struct trial *trial)
{
	struct rollback_safety *safety = &trial->safety;

	if (trial->program != PROGRAM_ETCD || !trial->confirmation.progress.has_served ||
	    trial->confirmation.progress.has_failed)
		return;
	snprintf(safety->harm, sizeof safety->harm,
	         "this member of etcd has joined, and the quorum may need it");
	snprintf(safety->advice, sizeof safety->advice, "To take it out, run 'etcdctl member remove' first");
}

static int fail_revision(struct trial *trial, bool goes_back, struct error *err)
{
	const struct trial_progress *progress = &trial->confirmation.progress;

	report_progress(trial->session->report, NULL, 0);

	/* A rollback that was interrupted has been judged already, and is only finished. */
	bool is_judged = trial->request.is_resumed && trial->stored.phase == CHANGE_GOING_BACK;
	if (!is_judged && !trial->request.is_rollback && trial->stored.change.fallback != FALLBACK_REMOVAL) {
		if (judge_rollback(trial, NO_REVISION, goes_back ? TIME_TO_READ_DATA : BRIEF_LOOK_AT_DATA,
		                   err) < 0)
			return -1;
		trial->stored.keys_go_back = trial->safety.keys_go_back;
	}
	if (trial->stored.change.fallback == FALLBACK_REMOVAL)
		judge_removal(trial);
	if (trial->safety.harm[0])
		trial_word_harmful_rollback(trial);
	else if (goes_back && undo(trial, err) < 0)
		return -1;
	close_file(trial);
	if (trial->safety.warning[0])
		report_warning(trial->session->report, "%s", trial->safety.warning);
	trial_keep_and_show_log(trial);

	bool went_back = version_is_set(&trial->outcome.went_back_to);
	if (!went_back && (progress->has_failed || progress->failing_since))
		store_phase(trial, CHANGE_FAILED);
	if (!went_back || !trial->confirmation.readiness.from_node) {
		if (went_back || trial->outcome.was_removed)
			trial_word_rolled_back(trial);
		finish(trial);
		return 0;
	}

	/* The failed pod is now the old one, and may take its whole grace period to stop. */
	struct trial_rules *rules = &trial->rules;
	*rules = (struct trial_rules){
	        .budget = earlier(rules->budget, TIME_TO_RECOVER),
	        .ready_for = earlier(rules->ready_for, RECOVERED_FOR),
	        .old_grace_period = trial->confirmation.pod.evidence.spec->grace_period,
	        .is_recovery = true,
	};
	trial->phase = TRIAL_RECOVERING;
	trial->deadline = deadline_in(rules->budget);
	confirmation_clear(&trial->confirmation);
	trial_report_going_back(trial);
	return 0;
}

static int act_on_new_pod(struct trial *trial, enum trial_action action, const struct manifest *manifest,
                          struct error *err)
{
	if (action == TRIAL_CONFIRM)
		return confirm(trial, err);

	/* The admin's command may need the directory and the environment of the run that began the trial. */
	const struct check *cause = checkup_cause(&trial->checkup);
	if (trial->request.is_resumed && cause && streq(cause->name, VERIFY_CHECK) &&
	    !trial->confirmation.progress.has_failed)
		action = TRIAL_GIVE_UP;

	read_log(trial);
	trial_word_unconfirmed(trial, manifest);
	return fail_revision(trial, action == TRIAL_GO_BACK, err);
}

static void finish_recovery(struct trial *trial, enum recovery recovery)
{
	trial->outcome.recovery = recovery;
	trial_word_rolled_back(trial);
	finish(trial);
}

static void act_on_old_pod(struct trial *trial, enum trial_action action)
{
	enum pod_state state = trial->confirmation.readiness.state;

	if (action == TRIAL_CONFIRM)
		finish_recovery(trial, RECOVERY_SEEN);
	else if (state == POD_NOT_STARTED || state == POD_UNREADY || state == POD_FAILING)
		finish_recovery(trial, RECOVERY_FAILED);
	else
		finish_recovery(trial, RECOVERY_NOT_SEEN);
}

/*
 * The failed API server ran on after we had read etcd, and may have used its new key only then. If so, its
 * revision is the only one that can read the data, and it becomes live again.
 */
static int go_forward_if_needed(struct trial *trial, struct error *err)
{
	const struct go_back_request request = {
	        .pod = trial->request.pod,
	        .to_revision = trial->request.version.revision,
	        .if_live = &trial->outcome.went_back_to,
	};
	AUTO(commit_clear) struct commit commit = {0};
	struct verdict obstacle = {0};
	struct error problem = {0};
	int64_t from;

	if (judge_rollback(trial, request.to_revision, TIME_TO_READ_DATA, err) < 0)
		return -1;
	if (!trial->safety.recovers_data || trial->safety.harm[0])
		return 0;

	commit.terms.keys_go_back = trial->safety.keys_go_back;
	if (go_back(trial->session, &request, deadline_in(TIME_TO_GO_BACK), &commit, &from, &obstacle, err) <
	            0 &&
	    error_keep(err, &problem) < 0)
		return -1;
	if (problem.code || obstacle.kind != VERDICT_OK) {
		report_warning(trial->session->report,
		               "etcd holds data that only revision %" PRId64
		               " can decrypt, but that was not made live again: %s",
		               request.to_revision, text_or(problem.message, obstacle.reason));
		return 0;
	}
	trial_word_gone_forward(trial);
	trial->outcome.went_back_to = (struct version){0};
	/* A revision that is stored as undone would be passed over by a later rollback. */
	free(trial_keep_failure(trial));
	finish(trial);
	return 0;
}

/* What the failed pod has done to etcd is final only once that pod has exited. */
static int clean_up_after_failed_pod(struct trial *trial, const struct manifest *live, struct error *err)
{
	const struct readiness *readiness = &trial->confirmation.readiness;

	if (trial->has_cleaned_up || !readiness->from_node || readiness->old_pod_runs)
		return 0;
	if (trial->safety.keys_differ) {
		trial->has_cleaned_up = true;
		return go_forward_if_needed(trial, err);
	}
	return checkup_disarm(trial->session, &trial->stored.baseline, live, &trial->has_cleaned_up, err);
}

/* Reads the disk, and ends the trial if the manifest that it waits for is no longer live. */
static int observe_disk(struct trial *trial, struct disk *disk, struct error *err)
{
	const struct snapshot *snapshot = &disk->snapshot;

	if (disk_read(trial->session->layout, trial->request.pod, disk, err) < 0)
		return -1;
	if (trial->phase == TRIAL_JUDGING && finish_if_replaced(trial, snapshot))
		return 0;
	if (trial->phase == TRIAL_RECOVERING &&
	    !version_equal(&snapshot->live.version, &trial->outcome.went_back_to)) {
		finish_recovery(trial, RECOVERY_NOT_SEEN);
		return 0;
	}

	/* A later install of the same manifest has ended our trial. We may still confirm, but not go back. */
	if (!trial_file_is_open(&trial->file))
		trial->rules.rollback = ROLLBACK_NEVER;
	if (!trial->confirmation.pod.name)
		follow_live_pod(trial, snapshot);
	return 0;
}

static int put_checks(struct trial *trial, const struct manifest *manifest, struct error *err)
{
	struct confirmation *confirmation = &trial->confirmation;
	msec_t began = monotonic_now();
	struct check_round round;

	if (checkup_after(&trial->checkup, trial->session, &trial->stored, manifest, &confirmation->readiness,
	                  trial->deadline, &round, err) < 0)
		return -1;
	trial_progress_note_checks(&confirmation->progress, &round, began);

	const struct check *cause = checkup_cause(&trial->checkup);
	if (cause && (cause->is_certain || !streq(cause->name, trial->awaited_check)))
		string_replace(&trial->awaited_reason, cause->reason);
	trial->awaited_check = cause ? cause->name : NULL;
	trial_report_waiting(trial);
	return 0;
}

int trial_advance(struct trial *trial, msec_t *wake, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct trial_decision decision;

	if (observe_disk(trial, &disk, err) < 0)
		return -1;
	if (trial->phase == TRIAL_OVER)
		return 0;
	if (confirmation_look(&trial->confirmation, &trial->rules, trial->deadline, &decision, wake, err) < 0)
		return -1;

	if (trial->phase == TRIAL_RECOVERING &&
	    clean_up_after_failed_pod(trial, &disk.snapshot.live.manifest, err) < 0)
		return -1;
	if (trial->phase == TRIAL_OVER)
		return 0;

	if (decision.action == TRIAL_WAIT || decision.action == TRIAL_LOOK_AFRESH) {
		trial->deadline.at = decision.ends_at;
		trial_report_waiting(trial);
		*wake = earlier(*wake, monotonic_now() + DISK_INTERVAL);
		return static_pod_watch_arm(&trial->confirmation.pod, trial->deadline, wake, err);
	}

	*wake = 0;
	if (decision.action == TRIAL_CHECK)
		return put_checks(trial, &disk.snapshot.live.manifest, err);
	if (trial->phase == TRIAL_JUDGING)
		return act_on_new_pod(trial, decision.action, &disk.snapshot.live.manifest, err);
	act_on_old_pod(trial, decision.action);
	return 0;
}

int trial_run(struct trial *trial, enum trial_phase until, struct error *err)
{
	while (trial->phase < until) {
		msec_t wake = NEVER;

		report_next_look(trial->session->report);
		int result = trial_advance(trial, &wake, err);
		if (result == 0 && trial->phase < until)
			result = loop_wait(wake, err);
		if (result < 0) {
			trial_interrupt(trial, err);
			return -1;
		}
	}
	return 0;
}

int trial_abandon(struct trial *trial, const char *why, struct error *err)
{
	verdict_set(&trial->outcome.verdict, VERDICT_UNCONFIRMED,
	            "revision %" PRId64 " of %s was never confirmed: %s", trial->request.version.revision,
	            trial->request.pod, why);
	snprintf(trial->outcome.summary, sizeof trial->outcome.summary, "%s", why);
	return fail_revision(trial, true, err);
}

void trial_interrupt(struct trial *trial, struct error *err)
{
	/* A stand-in goes only once the trial is over, so that must not be cancelled. */
	if (err->code == FAILURE_SIGNAL + SIGINT &&
	    !handover_is_serving(trial->session->layout, trial->request.pod)) {
		close_file(trial);
		if (trial->phase == TRIAL_JUDGING && trial->confirmation.progress.failing_since)
			store_phase(trial, CHANGE_FAILED);
	}
	if (trial->phase == TRIAL_JUDGING && !version_is_set(&trial->outcome.went_back_to))
		judge_rollback(trial, NO_REVISION, 0, &(struct error){0});
	trial_word_interrupted(trial, err);
}
