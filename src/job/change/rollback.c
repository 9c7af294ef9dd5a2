/* The manifest goes back first. Only the confirmation needs an API server or a runtime. */
#include "guard/job/change/rollback.h"

#include <inttypes.h>

#include "go_back.h"
#include "guard/base/file.h"
#include "guard/base/signals.h"
#include "guard/job/change/handover.h"
#include "guard/job/change/rollback_safety.h"
#include "guard/job/downgrade.h"
#include "guard/node/kubelet_process.h"
#include "guard/policy/history.h"

#define TIME_TO_NOTE_OLD_POD SECONDS(2)

void rollback_result_clear(struct rollback_result *result)
{
	commit_clear(&result->commit);
}

/* Knowing the old pod helps the confirmation, but an outage must not hold up the rollback. */
static int note_old_pod(struct session *session, const char *pod, struct commit *commit, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	const struct manifest *live = &disk.snapshot.live.manifest;
	struct error ignored = {0};

	if (disk_read(session->layout, pod, &disk, &ignored) == 0 && live->name)
		confirmation_note_old_pod(session, live, &disk.snapshot.live, session->client != NULL,
		                          deadline_in(TIME_TO_NOTE_OLD_POD), commit, &ignored);
	return signals_check(err);
}

/* When the live manifest was written, if the API server needs it and it has never worked. Otherwise 0. */
static msec_t outage_may_date_from(const struct snapshot *snapshot)
{
	enum program program = program_of(&snapshot->live.manifest);

	if ((program != PROGRAM_ETCD && program != PROGRAM_API_SERVER) || history_has_worked(snapshot))
		return 0;
	return modified_at(&snapshot->live.status);
}

/* A disk that cannot be read is for the rollback itself to report. */
static void look_at_disk(struct session *session, const char *pod, struct commit *commit,
                         msec_t *outage_began_at)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};

	if (disk_read(session->layout, pod, &disk, &ignored) < 0)
		return;
	commit->terms.floor = downgrade_floor(session, &disk.snapshot);
	*outage_began_at = outage_may_date_from(&disk.snapshot);
}

/*
 * A kubelet that has reached no API server since it started replaces no pod. Finding the kubelet means
 * reading every process, so it is done only once the rollback is on the disk.
 */
static void note_stuck_kubelet(const struct session *session, msec_t outage_began_at)
{
	AUTO(kubelet_process_clear) struct kubelet_process kubelet = kubelet_process_find();

	if (kubelet.pid && wall_now() - kubelet.age > outage_began_at)
		report_detail(
		        session->report, 0,
		        "note: if the API server has been down since the kubelet started, the kubelet replaces no pod until you run 'systemctl restart kubelet'");
}

/* The admin may know better, so a harm is only a warning. */
static int weigh_data(struct session *session, const struct rollback_request *request, struct commit *commit,
                      struct error *err)
{
	const struct rollback_question question = {.pod = request->pod,
	                                           .to_revision = request->to_revision,
	                                           .service = MAY_HAVE_SERVED,
	                                           .serves_cluster = true,
	                                           .patience = BRIEF_LOOK_AT_DATA};
	struct rollback_safety safety;

	if (rollback_judge_safety(session, &question, &safety, err) < 0)
		return -1;
	if (safety.harm[0])
		report_warning(session->report, "this rollback is not safe, since %s. %s", safety.harm,
		               safety.advice);
	if (safety.warning[0])
		report_warning(session->report, "%s", safety.warning);
	commit->terms.keys_go_back = safety.keys_go_back;
	return 0;
}

int rollback_run(struct session *session, const struct rollback_request *request, struct deadline deadline,
                 struct rollback_result *result, struct verdict *verdict, struct error *err)
{
	const struct go_back_request target = {.pod = request->pod, .to_revision = request->to_revision};
	struct commit *commit = &result->commit;
	bool confirms = request->confirms && !session->dry_run;
	msec_t outage_began_at = 0;

	commit->dry_run = session->dry_run;
	commit->terms.allows_downgrade = request->allows_downgrade;
	if (disk_check_known(session->layout, request->pod, err) < 0)
		return -1;
	look_at_disk(session, request->pod, commit, &outage_began_at);
	if (weigh_data(session, request, commit, err) < 0)
		return -1;
	if (confirms && note_old_pod(session, request->pod, commit, err) < 0)
		return -1;

	if (go_back(session, &target, deadline, commit, &result->from_revision, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	result->committed = true;
	result->state = commit->changed ? STATE_ROLLED_BACK : STATE_UNCHANGED;
	if (!session->dry_run)
		report_state(
		        session->report,
		        &(struct notice){.state = result->state, .pod = request->pod, .reason = "requested"},
		        "revision %" PRId64 " of %s is %s", commit->version.revision, request->pod,
		        commit->changed ? "live again" : "live already");
	if (handover_is_serving(session->layout, request->pod))
		report_detail(
		        session->report, 0,
		        "note: the stand-in serves until this revision is ready; the handover's own process then hands back, or else '%s' does",
		        our_command(session->layout, "resume").text);
	/* A confirmation sees for itself whether the kubelet acts. */
	if (!confirms && outage_began_at && commit->changed)
		note_stuck_kubelet(session, outage_began_at);
	if (!confirms)
		return 0;

	if (!session->client && !runtime_present(session->runtime)) {
		verdict_set(
		        verdict, VERDICT_UNCONFIRMED,
		        "revision %" PRId64
		        " of %s is live, but with --offline only a container runtime could confirm it: %s",
		        commit->version.revision, request->pod,
		        text_or(runtime_absence(session->runtime), "there is none"));
		verdict_advise(
		        verdict,
		        "The rollback is done, and another would go one step further; watch the pod with 'crictl ps'");
		return 0;
	}

	const struct trial_request terms = {
	        .pod = request->pod, .version = commit->version, .is_rollback = true};
	AUTO(trial_clear)
	struct trial trial = {.stored = {.change.trial = request->trial, .verify = xstrdup(request->verify)}};
	trial_open(&trial, session, &terms);
	if (trial_run(&trial, TRIAL_OVER, err) < 0)
		return -1;
	*verdict = trial.outcome.verdict;
	result->state = STATE_READY;
	return 0;
}
