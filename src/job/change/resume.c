/* Takes over abandoned trials, and advances them all in one loop, so that none has to wait for another. */
#include "guard/job/change/resume.h"

#include <inttypes.h>
#include <unistd.h>

#include "guard/base/loop.h"
#include "guard/base/signals.h"
#include "guard/job/change/handover.h"
#include "guard/job/change/turn.h"
#include "guard/job/disk.h"
#include "guard/policy/change/change.h"
#include "guard/store/rehearsal_file.h"

/* A process's death makes no event on the disk, so its lock is tested this often. */
#define SCAN_INTERVAL SECONDS(1)
#define PAUSE_AFTER_ERROR SECONDS(10)
#define BOOT_LOCK_TIME SECONDS(5)
#define TIME_TO_HAND_BACK MINUTES(3)

struct resume {
	struct session *session;
	enum resume_mode mode;
	struct resumed_trials *trials;
	/* The gravest failure so far that has not been reported. A verdict is kept here too, by its exit
	 * code. */
	struct error gravest;
	const char *gravest_pod;
	bool gravest_is_verdict;
	/* The last scan found no trial file at all, readable or not. */
	bool none_open;
	msec_t next_scan;
};

static void resumed_trial_free(struct resumed_trial *resumed)
{
	trial_clear(&resumed->trial);
	session_clear(&resumed->session);
	stored_trial_clear(&resumed->stored);
	free(resumed);
}

void resumed_trials_clear(struct resumed_trials *trials)
{
	ARRAY_FOREACH (resumed, *trials)
		resumed_trial_free(*resumed);
	ARRAY_CLEAR(*trials);
}

static bool is_running(const struct resumed_trial *resumed)
{
	return resumed->trial.phase != TRIAL_OVER && !resumed->error.code;
}

/* What leaves the admin the most to do ranks highest. */
static int gravity(int code)
{
	switch (code) {
	case FAILURE_NONE:
		return 0;
	case VERDICT_SUPERSEDED:
		return 1;
	case VERDICT_ROLLED_BACK:
		return 2;
	case VERDICT_UNCONFIRMED:
		return 3;
	default:
		return code >= FAILURE_SIGNAL ? 5 : 4;
	}
}

static void report_now(const struct resume *resume, const char *pod, const struct error *failure)
{
	report_blame(resume->session->report, NULL, pod);
	report_failure(resume->session->report, failure);
	report_blame(resume->session->report, NULL, NULL);
}

/* Every failure is reported once: here, or by our caller as the last line. */
static void note_failure(struct resume *resume, const char *pod, const struct error *failure, bool is_verdict)
{
	bool keeps_going = resume->mode == RESUME_WATCH && failure->code < FAILURE_SIGNAL;

	if (keeps_going || gravity(failure->code) <= gravity(resume->gravest.code)) {
		report_now(resume, pod, failure);
		return;
	}
	if (resume->gravest.code)
		report_now(resume, resume->gravest_pod, &resume->gravest);
	resume->gravest = *failure;
	resume->gravest_pod = pod;
	resume->gravest_is_verdict = is_verdict;
}

/* A watch meets the same obstacle at each scan, and a warning is not repeated. */
static void note_obstacle(struct resume *resume, const struct error *obstacle)
{
	if (resume->mode == RESUME_WATCH)
		report_warning(resume->session->report, "%s. %s", obstacle->message,
		               text_or(obstacle->advice, "Trying again"));
	else
		note_failure(resume, NULL, obstacle, false);
}

/* The first process may have run in a pod, and then its paths need not exist here. */
static struct layout layout_for(const struct stored_trial *stored, const struct layout *ours)
{
	struct layout layout = *ours;

	if (stored->manifest_dir && access(stored->manifest_dir, F_OK) == 0)
		layout.manifest_dir = stored->manifest_dir;
	if (stored->lock_file && access(stored->lock_file, F_OK) == 0)
		layout.lock_files[0] = stored->lock_file;
	return layout;
}

static struct resumed_trial *resumed_trial_new(const struct session *ours, struct stored_trial *stored)
{
	struct resumed_trial *resumed = xcalloc(1, sizeof *resumed);

	resumed->stored = TAKE(*stored);
	resumed->layout = layout_for(&resumed->stored, ours->layout);
	resumed->session = (struct session){
	        .report = ours->report,
	        .layout = &resumed->layout,
	        .node = resumed->stored.node,
	        .poll_interval = ours->poll_interval,
	        .kubeconfig = ours->kubeconfig,
	        .context = ours->context,
	        .runtime_endpoint = text_or(ours->runtime_endpoint, resumed->stored.runtime_endpoint),
	};
	session_inherit_credentials(&resumed->session, resumed->stored.kubeconfig, resumed->stored.context);
	return resumed;
}

/* The manifest of a void trial is not live, but its side files may be: they come first, and go last. */
static int end_void_trial(struct disk *disk, struct trial_file *file, struct strings *warnings,
                          struct error *err)
{
	AUTO(commit_clear) struct commit commit = {0};

	int result = commit_undo_interrupted(&disk->store, &disk->snapshot, &commit, err);
	ARRAY_FOREACH (warning, commit.warnings)
		strings_add(warnings, *warning);
	if (result < 0)
		return -1;
	ARRAY_FOREACH (change, commit.changes)
		ARRAY_APPEND(*warnings, xformat("%s is back as it was before an interrupted change of %s",
		                                change->path, disk->snapshot.name));
	return trial_file_end(file, err);
}

/*
 * Under the store's lock, so that no install is between storing its trial and making its manifest live. A
 * trial whose manifest is not live is then void for good, and is removed.
 */
static int take_over(struct resume *resume, const struct store *store, struct found_trial *found,
                     struct strings *warnings, struct error *err)
{
	AUTO(trial_file_release) struct trial_file file = {0};
	AUTO(disk_clear) struct disk disk = {0};
	const struct layout layout = layout_for(&found->trial, resume->session->layout);
	const struct version *live = &disk.snapshot.live.version;

	if (trial_file_adopt(store, found->name, &file, err) < 0)
		return -1;
	if (!file.path)
		return 0;
	if (disk_read(&layout, found->trial.pod, &disk, err) < 0)
		return -1;
	if (!digest_equal(&live->manifest, &found->trial.manifest))
		return end_void_trial(&disk, &file, warnings, err);

	AUTO(stored_change_clear) struct stored_change change = {0};
	trial_read_change(store, &found->trial, &change);
	change_resume(&change, wall_now(), wall_time_of_boot());
	if (resume->mode == RESUME_BOOT && !change.change.goes_back_at_boot &&
	    change.phase != CHANGE_GOING_BACK)
		return 0;

	struct resumed_trial *resumed = resumed_trial_new(resume->session, &found->trial);
	const struct trial_request request = {
	        .pod = resumed->stored.pod, .version = *live, .is_resumed = true};
	resumed->revision = live->revision;
	resumed->trial.stored = TAKE(change);
	resumed->trial.file = TAKE(file);
	trial_open(&resumed->trial, &resumed->session, &request);
	ARRAY_APPEND(*resume->trials, resumed);
	return 0;
}

/* With nothing to take over, this takes no lock and creates nothing. */
static int scan(struct resume *resume, struct deadline deadline, struct verdict *busy, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(found_trials_clear) struct found_trials found = {0};
	AUTO(strings_clear) struct strings warnings = {0};
	ARRAY(struct error) obstacles = {0};
	bool any_abandoned = false;

	resume->none_open = false;
	if (store_open(resume->session->layout, &store, err) < 0)
		return -1;
	if (trial_files_find(&store, NULL, &found, err) < 0)
		return -1;
	store_close(&store);

	resume->none_open = found.count == 0;
	ARRAY_FOREACH (entry, found) {
		if (entry->unreadable.code)
			note_obstacle(resume, &entry->unreadable);
		else if (entry->abandoned)
			any_abandoned = true;
		else if (resume->mode != RESUME_WATCH)
			report_detail(resume->session->report, 0, "another process runs the trial of %s",
			              entry->trial.pod);
	}
	if (!any_abandoned)
		return 0;

	if (disk_lock_store(resume->session, deadline, &store, busy, err) < 0)
		return -1;
	if (busy->kind != VERDICT_OK)
		return 0;
	/* While we waited, an install of the same manifest may have stored other terms under the same name.
	 */
	found_trials_clear(&found);
	if (trial_files_find(&store, NULL, &found, err) < 0)
		return -1;
	ARRAY_FOREACH (entry, found) {
		struct error problem = {0};

		if (!entry->unreadable.code && entry->abandoned &&
		    take_over(resume, &store, entry, &warnings, &problem) < 0)
			ARRAY_APPEND(obstacles, problem);
	}

	/* A log can block, so nothing is reported under the lock. */
	store_close(&store);
	ARRAY_FOREACH (warning, warnings)
		report_warning(resume->session->report, "%s", *warning);
	ARRAY_FOREACH (obstacle, obstacles)
		note_obstacle(resume, obstacle);
	ARRAY_CLEAR(obstacles);
	return 0;
}

/* Whatever cannot be opened, the trial goes on: at worst it ends unconfirmed, as its terms say. */
static void open_sources(struct resumed_trial *resumed)
{
	struct session *session = &resumed->session;
	struct error problem = {0};

	/* The socket may be a pod's name for the node's own, or its runtime may be restarting. */
	if (session_open_runtime(session, &problem) < 0) {
		const char *endpoint = TAKE(session->runtime_endpoint);

		if (session_open_runtime(session, &problem) < 0 || !runtime_present(session->runtime)) {
			runtime_free(&session->runtime);
			session->runtime = runtime_await(endpoint);
		}
	}
	if (!resumed->stored.offline && session_connect(session, &problem) < 0)
		report_warning(session->report, "going on without the API server: %s", problem.message);
}

static void turn_report_to(const struct resumed_trial *resumed)
{
	struct report *report = resumed->session.report;

	report->node = resumed->stored.node;
	report->revision = resumed->revision;
	if (version_is_set(&resumed->trial.outcome.went_back_to))
		report->revision = resumed->trial.outcome.went_back_to.revision;
}

/* Call it once, when the trial has stopped running. */
static void conclude(struct resume *resume, struct resumed_trial *resumed)
{
	const struct verdict *verdict = &resumed->trial.outcome.verdict;
	struct error failure = {0};

	if (!resumed->error.code)
		turn_conclude_adopted(&resumed->session, resumed->stored.pod, &resumed->stored.manifest,
		                      &resumed->trial.outcome);

	if (resumed->error.code) {
		resume->next_scan = later(resume->next_scan, monotonic_now() + PAUSE_AFTER_ERROR);
		trial_interrupt(&resumed->trial, &resumed->error);
		note_failure(resume, resumed->stored.pod, &resumed->error, false);
	} else if (verdict->kind != VERDICT_OK) {
		error_set(&failure, (int)verdict->kind, "%s", verdict->reason);
		error_advise(&failure, "%s", verdict->advice);
		note_failure(resume, resumed->stored.pod, &failure, true);
	}
}

static void begin(struct resume *resume, struct resumed_trial *resumed)
{
	struct error problem = {0};

	turn_report_to(resumed);
	report_detail(resume->session->report, 0, "taking over the trial of revision %" PRId64 " of %s",
	              resumed->revision, resumed->stored.pod);
	if (resume->mode != RESUME_BOOT)
		open_sources(resumed);

	const char *why = "its trial failed, and the rollback was interrupted";
	if (resumed->trial.stored.phase != CHANGE_GOING_BACK) {
		if (resume->mode != RESUME_BOOT)
			return;
		why = "the node restarted during its trial";
		resumed->trial.outcome.interrupted_by_reboot = true;
	}
	if (trial_abandon(&resumed->trial, why, &problem) < 0)
		resumed->error = problem;
	conclude(resume, resumed);
}

/* A busy lock is no failure of a watch, which comes back. */
static void take_over_abandoned(struct resume *resume, struct deadline deadline)
{
	size_t known = resume->trials->count;
	struct verdict busy = {0};
	struct error problem = {0};

	if (scan(resume, deadline, &busy, &problem) < 0) {
		if (problem.code < FAILURE_SIGNAL)
			note_obstacle(resume, &problem);
	} else if (busy.kind != VERDICT_OK && resume->mode != RESUME_WATCH) {
		error_set(&problem, (int)busy.kind, "%s", busy.reason);
		error_advise(&problem, "%s", busy.advice);
		note_failure(resume, NULL, &problem, true);
	}
	for (size_t i = known; i < resume->trials->count; i++)
		begin(resume, resume->trials->items[i]);
}

/* Advances each running trial by a step, and returns whether any still runs. */
static bool advance_all(struct resume *resume, msec_t *wake)
{
	bool any_running = false;

	ARRAY_FOREACH (item, *resume->trials) {
		struct resumed_trial *resumed = *item;
		struct error problem = {0};
		msec_t own_wake = NEVER;

		if (!is_running(resumed))
			continue;
		turn_report_to(resumed);
		if (trial_advance(&resumed->trial, &own_wake, &problem) < 0)
			resumed->error = problem;

		if (is_running(resumed)) {
			any_running = true;
			*wake = earlier(*wake, own_wake);
		} else {
			conclude(resume, resumed);
		}
	}
	return any_running;
}

/* A watch lets go of a trial that ended in an error, so that a later scan takes it over afresh. */
static void forget_stopped(struct resume *resume)
{
	struct resumed_trials *trials = resume->trials;
	size_t kept = 0;

	resume->session->report->node = resume->session->node;
	resume->session->report->revision = NO_REVISION;
	ARRAY_FOREACH (resumed, *trials) {
		if (is_running(*resumed) || (*resumed)->error.code >= FAILURE_SIGNAL)
			trials->items[kept++] = *resumed;
		else
			resumed_trial_free(*resumed);
	}
	trials->count = kept;
}

static void interrupt_all(struct resume *resume, const struct error *cause)
{
	ARRAY_FOREACH (item, *resume->trials) {
		if (!is_running(*item))
			continue;
		(*item)->error = *cause;
		turn_report_to(*item);
		conclude(resume, *item);
	}
	if (resume->gravest.code != cause->code)
		note_failure(resume, NULL, cause, false);
}

/* A handover ends after its trial. Returns whether one is still open. */
static bool finish_handover(struct resume *resume)
{
	msec_t patience = resume->mode == RESUME_WATCH ? 0 : TIME_TO_HAND_BACK;
	enum handover_outcome outcome = HANDOVER_OPEN;
	struct verdict why = {0};
	struct error problem = {0};

	int result = resume->mode == RESUME_BOOT
	                     ? handover_resume_at_boot(resume->session, &problem)
	                     : handover_resume(resume->session, patience, &outcome, &why, &problem);
	if (result < 0 && problem.code < FAILURE_SIGNAL)
		note_obstacle(resume, &problem);
	if (result == 0 && resume->mode == RESUME_ONCE && outcome == HANDOVER_OPEN && why.kind == VERDICT_OK)
		report_detail(resume->session->report, 0, "another process runs the handover");
	if (why.kind != VERDICT_OK) {
		error_set(&problem, (int)why.kind, "%s", why.reason);
		error_advise(&problem, "%s", why.advice);
		if (resume->mode == RESUME_WATCH)
			note_obstacle(resume, &problem);
		else
			note_failure(resume, NULL, &problem, true);
	}
	if (resume->mode != RESUME_BOOT)
		resume->trials->handover = outcome;
	return outcome == HANDOVER_OPEN;
}

static int finish_once(struct resume *resume, struct deadline deadline, struct error *err)
{
	take_over_abandoned(resume, deadline);
	for (;;) {
		msec_t wake = NEVER;

		report_next_look(resume->session->report);
		if (!advance_all(resume, &wake))
			break;
		if (loop_wait(wake, err) < 0)
			return -1;
	}
	finish_handover(resume);
	return signals_check(err);
}

/*
 * This stays even for a file that it cannot read. The path unit starts the service for as long as one exists,
 * and would give up for good on a service that kept ending.
 */
static int keep_watch(struct resume *resume, struct error *err)
{
	for (;;) {
		/* A look spans from scan to scan, so that each repeats none of the last one's warnings. */
		if (monotonic_now() >= resume->next_scan) {
			report_next_look(resume->session->report);
			resume->next_scan = monotonic_now() + SCAN_INTERVAL;
			take_over_abandoned(resume, deadline_in(0));
		}

		msec_t wake = resume->next_scan;
		bool any_running = advance_all(resume, &wake);
		forget_stopped(resume);
		if (!any_running && resume->none_open && !finish_handover(resume))
			return signals_check(err);
		if (loop_wait(wake, err) < 0)
			return -1;
	}
}

int resume_run(struct session *session, enum resume_mode mode, struct deadline deadline,
               struct resumed_trials *trials, struct verdict *verdict, struct error *err)
{
	struct resume resume = {.session = session, .mode = mode, .trials = trials};
	struct error cause = {0};

	signals_outlive_hangup();
	rehearsal_files_sweep(session->layout->manifest_dir);
	if (mode == RESUME_BOOT)
		deadline.at = earlier(deadline.at, deadline.started + BOOT_LOCK_TIME);

	int result;
	if (mode == RESUME_WATCH)
		result = keep_watch(&resume, &cause);
	else
		result = finish_once(&resume, deadline, &cause);
	if (result < 0)
		interrupt_all(&resume, &cause);

	if (!resume.gravest.code)
		return 0;
	report_blame(session->report, NULL, resume.gravest_pod);
	if (!resume.gravest_is_verdict) {
		*err = resume.gravest;
		return -1;
	}
	verdict_set(verdict, (enum verdict_kind)resume.gravest.code, "%s", resume.gravest.message);
	verdict_advise(verdict, "%s", resume.gravest.advice);
	return 0;
}
