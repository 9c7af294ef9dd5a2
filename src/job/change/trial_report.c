/* The words of a trial. Each piece of advice must be safe to follow at the moment that it is given. */
#include "trial_report.h"

#include <inttypes.h>
#include <stdio.h>

#include "ending.h"
#include "guard/check/etcd.h"
#include "guard/check/node.h"
#include "guard/store/failure_file.h"

#define TIME_TO_KEEP_LOG SECONDS(5)
/* A good change of the control plane gets through each of its phases in this time. */
#define USUAL_PHASE MINUTES(1)
/* And this is how long a probe or a check may fail while the programs find each other again. */
#define USUAL_TROUBLE SECONDS(20)

static struct command_line status_command(const struct trial *trial)
{
	return our_command(trial->session->layout, "status");
}

static struct command_line rollback_command(const struct trial *trial)
{
	return our_command(trial->session->layout, "rollback --pod %s", trial->request.pod);
}

/* The check that keeps the pod from being confirmed, or NULL. */
static const struct check *failed_check(const struct trial *trial)
{
	const struct confirmation *confirmation = &trial->confirmation;

	if (trial->phase != TRIAL_JUDGING || !confirmation->progress.failing_since ||
	    confirmation->readiness.state == POD_FAILING)
		return NULL;
	return checkup_cause(&trial->checkup);
}

/* A probe that is refused says why at once. Any other failure of it changes from look to look. */
static void describe_pod(const struct trial *trial, bool in_detail, struct buffer *out)
{
	const struct readiness *readiness = &trial->confirmation.readiness;
	const struct check *check = failed_check(trial);
	bool is_refused = readiness->failing_probes && readiness->failing_probes->failure == FAILED_REFUSED;

	if (check) {
		buffer_printf(out, "check %s fails: %s", check->name,
		              in_detail ? check->reason : trial->awaited_reason);
		return;
	}
	confirmation_describe(&trial->confirmation, trial->rules.ready_for, out);
	if (readiness->detail && (in_detail || is_refused))
		buffer_printf(out, ": %s", readiness->detail);
}

void trial_report_checks(const struct trial *trial)
{
	const struct check *leader = checks_find(&trial->checkup.answers, LEADER_CHECK, CHECK_PASSED);
	const struct check *alarm = checks_find(&trial->checkup.answers, CHECK_ETCD_ALARMS, CHECK_NOT_SEEN);
	AUTO(strings_clear) struct strings passed = {0};
	AUTO(buffer_clear) struct buffer names = {0};

	ARRAY_FOREACH (answer, trial->checkup.answers.list)
		if (answer->result == CHECK_PASSED)
			strings_add_once(&passed, answer->name);
	strings_join(&passed, ", ", &names);
	if (passed.count > 0)
		report_phase(trial->session->report, "checked: %s", names.data);
	ARRAY_FOREACH (answer, trial->checkup.answers.list)
		if (answer->result == CHECK_NOT_SEEN && answer != alarm &&
		    baseline_has_passed(&trial->stored.baseline, answer->name, answer->subject))
			report_warning(trial->session->report,
			               "check %s passed before the change, but could not be put again: %s",
			               answer->name, answer->reason);
	if (alarm && alarm->advice)
		report_warning(trial->session->report, "%s. %s", alarm->reason, alarm->advice);
	if (leader && trial->checkup.leader.leadership == LEADERSHIP_STANDBY)
		report_detail(trial->session->report, 0, "note: %s", leader->reason);
}

/* Whether a good change might be where this one is. */
static bool is_routine(const struct trial *trial)
{
	const struct trial_progress *progress = &trial->confirmation.progress;
	msec_t trouble_since = progress->stuck_since;

	if (failed_check(trial))
		trouble_since = progress->failing_since;
	if (trouble_since && monotonic_now() - trouble_since > USUAL_TROUBLE)
		return false;
	if (trial->confirmation.readiness.state == POD_FAILING)
		return false;
	return report_phase_age(trial->session->report) < USUAL_PHASE;
}

static void report_phases_passed(struct trial *trial)
{
	const struct readiness *readiness = &trial->confirmation.readiness;
	struct report *report = trial->session->report;

	if (!report_is_brief(report) || trial->phase != TRIAL_JUDGING)
		return;
	if (!trial->reported_start && readiness->state >= POD_UNREADY) {
		report_phase(report, "started: the kubelet runs the pod");
		trial->reported_start = true;
	}
	if (!trial->reported_probes && readiness->state == POD_WELL) {
		report_phase(report, "probed: it is ready, and must stay so for %s",
		             duration_text(trial->rules.ready_for).text);
		trial->reported_probes = true;
	}
}

/* How to make a stuck kubelet start the new pod, or NULL if it is not stuck. The caller frees it. */
static char *cure_for_kubelet(const struct trial *trial)
{
	const struct confirmation *confirmation = &trial->confirmation;
	AUTO(buffer_clear) struct buffer stop = {0};

	if (!trial_kubelet_is_stuck(&trial->rules, &confirmation->progress, &confirmation->readiness,
	                            monotonic_now()))
		return NULL;

	/* A restarted kubelet would leave these running too, with the new pod's ports. */
	ARRAY_FOREACH (container, confirmation->readiness.old_sandbox->containers)
		if (container->state == RUNTIME_STATE_RUNNING)
			buffer_printf(&stop, "'crictl stop %.13s' and ", container->id);
	return xformat("Run %s'systemctl restart kubelet'", buffer_text(&stop));
}

void trial_report_waiting(struct trial *trial)
{
	const struct static_pod_watch *pod = &trial->confirmation.pod;
	struct report *report = trial->session->report;
	AUTO(buffer_clear) struct buffer reason = {0};

	/* The first list is on its way, or the client has already said that the server is away. */
	if (trial->confirmation.readiness.state == POD_UNSEEN && !trial->confirmation.readiness.from_node) {
		report_progress(report, "waiting for the API server", trial->deadline.at);
		return;
	}

	AUTO_FREE char *cure = cure_for_kubelet(trial);
	if (cure)
		report_warning(
		        report,
		        "the kubelet has not removed the old pod, and never will if it has reached no API server since it started. %s; we go on waiting",
		        cure);

	report_phases_passed(trial);
	describe_pod(trial, false, &reason);
	const struct notice notice = {.state = STATE_WAITING,
	                              .namespace = pod->namespace,
	                              .pod = pod->name,
	                              .reason = reason.data,
	                              .is_routine = is_routine(trial)};
	report_state(report, &notice, "for %s: %s", pod->name, reason.data);
	report_progress(report, reason.data, trial->deadline.at);
}

void trial_report_going_back(const struct trial *trial)
{
	struct report *report = trial->session->report;
	int64_t old = trial->outcome.went_back_to.revision;

	if (report_is_brief(report))
		report_phase(report, "going back to revision %" PRId64 ": %s", old, trial->outcome.summary);
	else
		report_warning(report, "%s; going back to revision %" PRId64, trial->outcome.verdict.reason,
		               old);
}

char *trial_keep_failure(const struct trial *trial)
{
	const struct trial_failure failure = {
	        .version = trial->request.version,
	        .at = wall_now(),
	        .rolled_back = version_is_set(&trial->outcome.went_back_to) || trial->outcome.was_removed,
	        .reason = trial->outcome.verdict.reason,
	        .log = &trial->outcome.log,
	};
	AUTO(store_close) struct store store = {0};
	char *path = NULL;
	struct error problem = {0};
	struct verdict busy = {0};

	if (disk_lock_store(trial->session, deadline_in(TIME_TO_KEEP_LOG), &store, &busy, &problem) == 0 &&
	    busy.kind == VERDICT_OK)
		failure_file_write(&store, trial->request.pod, &failure, &path, &problem);
	store_close(&store);
	if (!path)
		report_warning(trial->session->report, "why the revision failed was not stored: %s",
		               text_or(busy.reason, problem.message));
	return path;
}

void trial_keep_and_show_log(const struct trial *trial)
{
	struct report *report = trial->session->report;
	const struct strings *log = &trial->outcome.log;
	AUTO_FREE char *path = trial_keep_failure(trial);

	if (log->count == 0)
		return;
	if (path)
		report_detail(report, 0, "the last lines of container %s, which are kept in %s:",
		              trial->logged_container, path);
	else
		report_detail(report, 0, "the last lines of container %s:", trial->logged_container);
	ARRAY_FOREACH (line, *log)
		report_quote(report, *line);
}

void trial_word_replaced(struct trial *trial, const struct snapshot *snapshot)
{
	struct verdict *verdict = &trial->outcome.verdict;
	const char *pod = trial->request.pod;
	int64_t ours = trial->request.version.revision;
	int64_t live = snapshot->live.version.revision;
	const struct fallback *fallback = history_fallback(snapshot);

	if (fallback && fallback->failed_revision == ours)
		verdict_set(verdict, VERDICT_UNCONFIRMED,
		            "the startup monitor fell back from revision %" PRId64 " of %s: %.100s: %.400s",
		            ours, pod, fallback->reason, fallback->message);
	else if (live > ours)
		verdict_set(verdict, VERDICT_SUPERSEDED,
		            "revision %" PRId64 " of %s went live before revision %" PRId64 " was confirmed",
		            live, pod, ours);
	else
		verdict_set(verdict, VERDICT_UNCONFIRMED,
		            "someone replaced the manifest of %s before revision %" PRId64 " was confirmed",
		            pod, ours);
	verdict_advise(verdict, "It was left as it is; see '%s'", status_command(trial).text);
}

/* A kubelet that cannot mount a volume starts no sandbox, and says why only in its own log. */
static void describe_missing_mount(const struct manifest *manifest, struct buffer *out)
{
	AUTO(checks_clear) struct checks checks = {0};

	/* In a pod, the host's paths are not ours. */
	if (kube_in_pod())
		return;
	check_node(manifest, &(struct node_view){.now = wall_now()}, &checks);

	const struct check *mount = checks_find(&checks, CHECK_HOST_PATHS, CHECK_FAILED);
	if (mount)
		buffer_printf(out, ": %s", mount->reason);
}

void trial_word_unconfirmed(struct trial *trial, const struct manifest *manifest)
{
	const struct confirmation *confirmation = &trial->confirmation;
	const struct readiness *readiness = &confirmation->readiness;
	struct verdict *verdict = &trial->outcome.verdict;
	AUTO(buffer_clear) struct buffer why = {0};

	const char *condition = "not confirmed ready";
	if (readiness->state == POD_FAILING)
		condition = "Degraded";
	else if (confirmation->progress.has_failed)
		condition = "crashing";

	describe_pod(trial, true, &why);
	if (readiness->state == POD_NOT_STARTED && !readiness->sandbox)
		describe_missing_mount(manifest, &why);
	if (readiness->state == POD_FAILING && trial->log_cause)
		buffer_printf(&why, ", saying \"%.300s\"", trial->log_cause);

	/* A runtime's message can quote the container, so the summary has only our own words. */
	const struct check *check = failed_check(trial);
	trial->outcome.failed_a_check = check != NULL;
	if (check)
		snprintf(trial->outcome.summary, sizeof trial->outcome.summary, "the check %s failed",
		         check->name);
	else
		snprintf(trial->outcome.summary, sizeof trial->outcome.summary, "its pod was %s", condition);

	snprintf(trial->outcome.event, sizeof trial->outcome.event,
	         "revision %" PRId64 " of %s went live, but %s was %s after %s",
	         trial->request.version.revision, trial->request.pod, confirmation->pod.name, condition,
	         duration_text(monotonic_now() - trial->deadline.started).text);
	snprintf(trial->outcome.cause, sizeof trial->outcome.cause, "%s", why.data);
	verdict_set(verdict, VERDICT_UNCONFIRMED, "%s: %s", trial->outcome.event, why.data);
	verdict_blame(verdict, confirmation->pod.namespace, confirmation->pod.name);

	AUTO_FREE char *cure = cure_for_kubelet(trial);
	if (cure)
		verdict_advise(verdict, "The kubelet seems to be stuck. %s", cure);
	else if (trial->request.is_rollback)
		verdict_advise(verdict,
		               "The rollback is done, and another would go one step further; look with '%s'",
		               status_command(trial).text);
	else
		ending_advise_unconfirmed(trial->session->layout, trial->request.pod,
		                          trial->stored.change.kind, verdict);
}

void trial_word_not_undone(struct trial *trial, const struct verdict *obstacle)
{
	struct verdict *verdict = &trial->outcome.verdict;
	enum verdict_kind kind =
	        obstacle->kind == VERDICT_SUPERSEDED ? VERDICT_SUPERSEDED : VERDICT_UNCONFIRMED;

	snprintf(trial->outcome.obstacle, sizeof trial->outcome.obstacle, "%.600s", obstacle->reason);
	verdict_set(verdict, kind, "%.600s; it was not rolled back: %.600s", verdict->reason,
	            obstacle->reason);
	verdict_blame(verdict, NULL, trial->request.pod);
	if (is_empty(obstacle->advice))
		verdict_advise(verdict, "See '%s'", status_command(trial).text);
	else
		verdict_advise(verdict, "%s", obstacle->advice);
}

void trial_word_harmful_rollback(struct trial *trial)
{
	struct verdict obstacle;

	verdict_set(&obstacle, VERDICT_UNCONFIRMED, "to go back is not safe, since %s", trial->safety.harm);
	verdict_advise(&obstacle, "The change stays, and a rollback by hand would do the same harm. %s",
	               trial->safety.advice);
	trial_word_not_undone(trial, &obstacle);
}

void trial_word_gone_forward(struct trial *trial)
{
	struct verdict obstacle;

	verdict_set(&obstacle, VERDICT_UNCONFIRMED,
	            "before it exited, its pod wrote data that revision %" PRId64
	            " cannot decrypt, so it is live again",
	            trial->outcome.went_back_to.revision);
	verdict_advise(&obstacle,
	               "Correct the cause in a manifest that keeps the new --encryption-provider-config");
	trial_word_not_undone(trial, &obstacle);
}

void trial_word_rolled_back(struct trial *trial)
{
	const struct trial_outcome *outcome = &trial->outcome;
	const struct readiness *old_pod = &trial->confirmation.readiness;
	struct verdict *verdict = &trial->outcome.verdict;
	int64_t live = outcome->went_back_to.revision;

	snprintf(trial->outcome.obstacle, sizeof trial->outcome.obstacle, "%.300s", old_pod->reason);
	verdict->kind = VERDICT_ROLLED_BACK;
	verdict_blame(verdict, NULL, trial->request.pod);
	if (outcome->was_removed)
		verdict_prefix(verdict, "the new pod was removed again");
	else if (outcome->recovery == RECOVERY_SEEN)
		verdict_prefix(verdict, "revision %" PRId64 " is live again, and its pod runs", live);
	else if (outcome->recovery == RECOVERY_FAILED)
		verdict_prefix(verdict, "revision %" PRId64 " is live again, but has not recovered (%.300s)",
		               live, old_pod->reason);
	else
		verdict_prefix(verdict, "revision %" PRId64 " is live again", live);

	const struct check *check = checkup_cause(&trial->checkup);
	bool is_over = outcome->recovery == RECOVERY_SEEN || outcome->was_removed;
	if (is_over && check && outcome->failed_a_check)
		verdict_advise(verdict, "%s%sIf the change is meant to do that, pass --skip-check %s",
		               text_or(check->advice, ""), check->advice ? ". " : "", check->name);
	else if (outcome->recovery == RECOVERY_FAILED && old_pod->state == POD_NOT_STARTED)
		verdict_advise(verdict,
		               "The kubelet seems to be stuck: restart it with 'systemctl restart kubelet'");
	else if (!is_over)
		verdict_advise(verdict,
		               "See with '%s' whether it runs, and find the cause before you install again",
		               status_command(trial).text);
	else if (outcome->log.count > 0)
		verdict_advise(
		        verdict,
		        "The container's last lines are above; correct the cause before you install it again");
	else
		verdict_advise(verdict, "Correct the cause before you install it again");
}

void trial_word_interrupted(const struct trial *trial, struct error *err)
{
	const char *pod = trial->request.pod;
	bool went_back = version_is_set(&trial->outcome.went_back_to);
	int64_t live = went_back ? trial->outcome.went_back_to.revision : trial->request.version.revision;

	error_set(err, err->code, "%s; revision %" PRId64 " of %s is live, but not confirmed", err->message,
	          live, pod);
	if (went_back || trial->request.is_rollback)
		error_advise(
		        err,
		        "The rollback is done, and another would go one step further; to confirm this one, run '%s'",
		        our_command(trial->session->layout,
		                    "rollback --pod %s --to-revision %" PRId64 " --wait-ready", pod, live)
		                .text);
	else if (trial->stored.change.kind == CHANGE_RESTART)
		error_advise(err, "It was only a restart, so there is nothing to roll back; look with '%s'",
		             status_command(trial).text);
	else if (trial->safety.harm[0] && trial_file_is_open(&trial->file))
		error_advise(err,
		             "Its trial stays open: finish it with '%s'. A rollback by hand may lose data",
		             our_command(trial->session->layout, "resume").text);
	else if (trial->safety.harm[0])
		error_advise(err, "It stays live. A rollback may lose data, since %s", trial->safety.harm);
	else if (trial_file_is_open(&trial->file))
		error_advise(err, "Its trial stays open: finish it with '%s', or go back with '%s'",
		             our_command(trial->session->layout, "resume").text,
		             rollback_command(trial).text);
	else
		error_advise(err, "It stays live; to go back, run '%s'", rollback_command(trial).text);
}
