/*
 * The phases of an install, in order. Start reading at install_run(), at the end. A dry run goes through the
 * same phases, but waits for nothing and writes nothing.
 */
#include "guard/job/change/install.h"

#include <inttypes.h>

#include "guard/base/loop.h"
#include "guard/job/change/in_place.h"
#include "guard/job/change/preflight.h"
#include "guard/job/change/turn_wait.h"
#include "internal.h"
#include "rehearsal.h"

/* How long a look at the installer pods stays fresh. */
#define LOOK_LIFETIME SECONDS(1)
/* How long certs stay fresh, while an outage holds up the steps after their fetch. */
#define CERT_LIFETIME SECONDS(5)
/* After a longer rehearsal or wait, the pod is looked at again. */
#define DECISION_LIFETIME SECONDS(20)
#define CONTENTION_PAUSE 40
/* After that, a cert that keeps changing under us is left to whoever writes it. */
#define MOST_CERT_REFETCHES 3

/* How a phase between the guard and the commit ends. */
enum phase_end {
	PHASE_ERROR,
	PHASE_PASSED,
	/* We had to wait for something, and what we saw before that may have changed. */
	PHASE_STALE,
	/* The verdict is final, and nothing was committed. */
	PHASE_STOPPED,
};

void install_clear(struct install *install)
{
	trial_clear(&install->trial);
	handover_free(&install->handover);
	guard_clear(&install->guard);
	bundle_clear(&install->bundle);
	commit_clear(&install->commit);
	checks_clear(&install->checks);
	disk_clear(&install->before);
	free(TAKE(install->selector));
}

static int fetch(struct install *install, enum fetch_scope scope, struct deadline deadline, struct error *err)
{
	const struct revision_source *source = &install->request.source;

	if (install_is_plain(install))
		return 0;
	if (scope == FETCH_REVISION_AND_CERTS && install->request.cert_dir)
		cert_stamps_take(install->request.cert_dir, &install->commit.cert_stamps);
	return fetch_bundle(install->session, source, scope, deadline, &install->bundle, err);
}

static void open_guard(struct install *install)
{
	struct guard_rules rules = install->request.guard;

	rules.static_pod = install->request.source.pod;
	if (install_is_plain(install))
		rules.second_namespace = session_second_namespace(install->session, &install->bundle.main);
	if (install->session->dry_run)
		rules.timing = (struct settle_rules){0};
	if (install_is_plain(install) && !install->change.settles)
		rules.timing.settle = 0;
	guard_open(&install->guard, install->session, &rules);
}

/*
 * An operator's revision may be superseded, and its ConfigMaps pruned, so we look before we fetch it. If the
 * node is clear, that look also serves as the guard, and the certs are fetched at once.
 */
static int fetch_revision(struct install *install, struct deadline deadline, struct verdict *verdict,
                          struct error *err)
{
	open_guard(install);
	if (guard_look(&install->guard, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_SUPERSEDED)
		return 0;
	if (verdict->kind == VERDICT_OK)
		install->clear_at = monotonic_now();

	*verdict = (struct verdict){.kind = VERDICT_OK};
	return fetch(install, install->clear_at ? FETCH_REVISION_AND_CERTS : FETCH_REVISION, deadline, err);
}

/* For a plain manifest, the text that the admin wrote is judged, so that the findings have its lines. */
static int lint(const struct install *install, struct error *err)
{
	const struct install_request *request = &install->request;

	if (!install_is_plain(install)) {
		AUTO_FREE char *origin = xformat("ConfigMap %s/%s-%" PRId64, install->session->namespace,
		                                 request->source.pod, request->source.revision);

		return validate_revision(&request->validation, origin, &install->bundle, err);
	}
	if (!request->typed_text)
		return 0;
	if (validate_plain(&request->validation, request->manifest_file, request->typed_text, err) < 0)
		return -1;
	if (!request->validation.skip)
		report_phase(install->session->report, "linted: the kubelet will load %s",
		             request->manifest_file);
	return 0;
}

/* Refuses what is certain to fail on this node. */
static int check_node(struct install *install, struct error *err)
{
	const struct install_request *request = &install->request;
	const struct preflight_request preflight = {
	        .manifest = &install->bundle.main,
	        .live = &install->before.snapshot.live.manifest,
	        .side_files = request->validation.side_files,
	        .skipped_checks = &request->checks.skipped,
	        .is_repair = install->change.pod_is_down,
	};

	if (!request->finds_out)
		return 0;
	return preflight_run(install->session, &preflight, &install->checks, err);
}

static int rehearse_change(struct install *install, struct deadline deadline, struct error *err)
{
	const struct install_request *request = &install->request;
	const struct rehearsal_request rehearsal = {
	        .manifest = &install->bundle.main,
	        .live = &install->before.snapshot.live.manifest,
	        .side_files = request->validation.side_files,
	        .skipped_checks = &request->checks.skipped,
	        .flags_only = !request->finds_out || install->change.pod_is_down,
	        .deadline = request->finds_out ? deadline_for_requests(deadline).at : NEVER,
	};

	if (!request->rehearses || !install->change.restarts_pod || install->session->dry_run)
		return 0;
	return rehearse(install->session, &rehearsal, &install->checks, err);
}

/* Waits until no other installer can write, unless we have only just seen that. */
static enum phase_end await_guard(struct install *install, struct deadline deadline, struct verdict *verdict,
                                  struct error *err)
{
	if (!install->clear_at) {
		if (guard_wait(&install->guard, deadline, verdict, err) < 0)
			return PHASE_ERROR;
		if (verdict->kind != VERDICT_OK)
			return PHASE_STOPPED;
		install->clear_at = monotonic_now();
		if (fetch(install, FETCH_REVISION_AND_CERTS, deadline, err) < 0)
			return PHASE_ERROR;
	}
	guard_report_clear(&install->guard);
	return PHASE_PASSED;
}

/* The decision holds only for the manifest that it was made on, and after a wait the pod may be another. */
static enum phase_end renew_decision(struct install *install, bool is_stale, struct deadline deadline,
                                     struct verdict *verdict, struct error *err)
{
	/* An operator's manifest that was fetched again has yet to get its bytes, which the decision chooses.
	 */
	msec_t lifetime = install_is_plain(install) ? DECISION_LIFETIME : 0;

	if (!is_stale && install->clear_at - install->decided_at <= lifetime)
		return PHASE_PASSED;
	if (install_decide(install, deadline, verdict, err) < 0)
		return PHASE_ERROR;
	return verdict->kind == VERDICT_OK ? PHASE_PASSED : PHASE_STOPPED;
}

static enum phase_end await_turn(struct install *install, struct deadline deadline, struct verdict *verdict,
                                 struct error *err)
{
	const struct install_request *request = &install->request;
	const struct turn_request wanted = {
	        .purpose = request->terms.is_in_place ? TURN_TO_INTERRUPT : TURN_TO_CHANGE,
	        .peers = request->peers,
	        .pod = request->source.pod,
	        .bundle = &install->bundle,
	        .side_files = request->validation.side_files,
	        .revision = request->source.revision,
	        .trial = request->terms.confirms ? &install->change.trial : NULL,
	};
	bool waited = false;

	if (!request->peers.selector)
		return PHASE_PASSED;
	if (turn_wait(&install->turn, install->session, &wanted, deadline, &waited, verdict, err) < 0)
		return PHASE_ERROR;
	if (verdict->kind != VERDICT_OK)
		return PHASE_STOPPED;
	return waited ? PHASE_STALE : PHASE_PASSED;
}

/* A stand-in takes longer to start than a look at the peers stays fresh. */
static enum phase_end stand_in(struct install *install, struct error *err)
{
	bool waited;

	if (install_stand_in(install, &waited, err) < 0)
		return PHASE_ERROR;
	return waited ? PHASE_STALE : PHASE_PASSED;
}

/* Notes what works now, and what will tell the new pod from the old. A turn has seen the mirror pod already.
 */
static int note_what_runs(struct install *install, struct deadline deadline, struct error *err)
{
	const struct install_request *request = &install->request;
	const struct turn *turn = &install->turn;
	struct commit *commit = &install->commit;
	bool ask_server = request->terms.confirms && install->session->client && !turn->mirror_known;

	if (request->terms.confirms && !install->keeps_baseline &&
	    checkup_before(&install->trial.checkup, install->session, &request->checks,
	                   &install->before.snapshot.live.manifest, &install->trial.stored, err) < 0)
		return -1;
	if (confirmation_note_old_pod(install->session, &install->bundle.main, &install->before.snapshot.live,
	                              ask_server, deadline, commit, err) < 0)
		return -1;
	if (turn->mirror_known && (!commit->mirror_known || !is_empty(turn->mark.replaced_hash))) {
		commit->mirror_known = true;
		memcpy(commit->mirror_hash, turn->mark.replaced_hash, sizeof commit->mirror_hash);
	}
	return 0;
}

/* Someone got to the turn or the disk first. `verdict` says who. */
static enum phase_end yield(struct install *install, struct deadline deadline, struct verdict *verdict,
                            struct error *err)
{
	struct verdict by_live_revision;

	turn_give_back(&install->turn);
	if (supersession_judge(&install->guard.supersession, install->session, deadline, &by_live_revision,
	                       err) < 0)
		return PHASE_ERROR;
	if (by_live_revision.kind != VERDICT_OK) {
		*verdict = by_live_revision;
		return PHASE_STOPPED;
	}

	if (loop_sleep(monotonic_now() + jitter(CONTENTION_PAUSE), err) < 0)
		return PHASE_ERROR;
	return deadline_passed(deadline) ? PHASE_STOPPED : PHASE_STALE;
}

/* Whoever has written a cert since our fetch may have had a newer one than ours, or an older one. */
static bool certs_are_stale(struct install *install, struct deadline deadline)
{
	const struct client *client = install->session->client;
	const char *cert_dir = install->request.cert_dir;

	if (client && client->last_failure >= install->clear_at &&
	    monotonic_now() - install->clear_at > CERT_LIFETIME)
		return true;
	if (!cert_dir || install->cert_refetches == MOST_CERT_REFETCHES || deadline_passed(deadline) ||
	    !cert_stamps_are_outdated(&install->commit.cert_stamps, cert_dir, &install->bundle.certs))
		return false;
	install->cert_refetches++;
	return true;
}

/* The last looks before the commit. From the turn's mark on, the other nodes take our pod to be down. */
static enum phase_end check_again(struct install *install, struct deadline deadline, struct verdict *verdict,
                                  struct error *err)
{
	if (note_what_runs(install, deadline, err) < 0)
		return PHASE_ERROR;
	if (turn_mark(&install->turn, deadline, verdict, err) < 0)
		return PHASE_ERROR;
	if (verdict->kind == VERDICT_BLOCKED)
		return yield(install, deadline, verdict, err);

	/* The phases since the guard can be slow, and another installer may have started meanwhile. */
	if (monotonic_now() - install->clear_at > LOOK_LIFETIME &&
	    guard_look(&install->guard, deadline, verdict, err) < 0)
		return PHASE_ERROR;
	if (verdict->kind == VERDICT_SUPERSEDED)
		return PHASE_STOPPED;
	if (verdict->kind == VERDICT_OK && !certs_are_stale(install, deadline))
		return PHASE_PASSED;

	/* The wait that follows may be long, and a marked turn does not lapse. */
	turn_give_back(&install->turn);
	return PHASE_STALE;
}

static enum phase_end commit(struct install *install, struct deadline deadline, struct verdict *verdict,
                             struct error *err)
{
	struct report *report = install->session->report;

	if (report_is_brief(report) && install->change.restarts_pod)
		report_phase(report, "guarded: no other change is in the way");
	install->commit.not_after = install->turn.fence;
	if (install_commit(install, verdict, err) < 0) {
		if (!install->commit.was_too_late)
			return PHASE_ERROR;
		turn_word_too_late(verdict);
		return PHASE_STOPPED;
	}
	if (verdict->kind == VERDICT_BLOCKED)
		return yield(install, deadline, verdict, err);
	return PHASE_PASSED;
}

/* Each wait outdates what was seen before it, so these phases then start again. */
static int make_live(struct install *install, struct deadline deadline, struct verdict *verdict,
                     struct error *err)
{
	enum phase_end end = PHASE_PASSED;

	do {
		bool is_stale = end == PHASE_STALE;

		if (is_stale)
			install->clear_at = 0;
		end = await_guard(install, deadline, verdict, err);
		if (end == PHASE_PASSED)
			end = renew_decision(install, is_stale, deadline, verdict, err);
		if (end == PHASE_PASSED)
			end = await_turn(install, deadline, verdict, err);
		if (end == PHASE_PASSED)
			end = stand_in(install, err);
		if (end == PHASE_PASSED)
			end = check_again(install, deadline, verdict, err);
		if (end == PHASE_PASSED)
			end = commit(install, deadline, verdict, err);
	} while (end == PHASE_STALE);

	guard_suspend(&install->guard);
	if (!install->committed)
		turn_give_back(&install->turn);
	return end == PHASE_ERROR ? -1 : 0;
}

/* Finds the changes even if the real run would have to wait. The verdict is its first obstacle. */
static int pretend_to_make_live(struct install *install, struct verdict *verdict, struct error *err)
{
	const struct deadline now = deadline_in(0);
	struct verdict unused;

	if (!install->clear_at && guard_look(&install->guard, now, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_SUPERSEDED)
		return 0;
	if (!install->clear_at && fetch(install, FETCH_REVISION_AND_CERTS, now, err) < 0)
		return -1;
	if (!install->clear_at && install_choose_texts(install, &install->before, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK && await_turn(install, now, verdict, err) == PHASE_ERROR)
		return -1;
	return install_commit(install, &unused, err);
}

static void report_live(const struct install *install)
{
	const struct commit *commit = &install->commit;
	const char *pod = install->request.source.pod;
	AUTO(buffer_clear) struct buffer reason = {0};

	if (commit->changed)
		buffer_printf(&reason, "%zu file%s changed", commit->changes.count,
		              plural(commit->changes.count));
	else
		buffer_puts(&reason, "every file is as it should be");
	report_state(install->session->report,
	             &(struct notice){.state = install->state, .pod = pod, .reason = reason.data},
	             "revision %" PRId64 " of %s is live: %s", commit->version.revision, pod, reason.data);
}

/* The commit has left the manifest as it was, so this is the change. */
static int restart_in_place(struct install *install, struct verdict *verdict, struct error *err)
{
	install->commit.changed = true;
	return in_place_restart(install->session, &install->bundle.main, install->change.trial.budget,
	                        verdict, err);
}

/* Confirms the revision or goes back, and then tells the other nodes. */
static int try_revision(struct install *install, struct verdict *verdict, struct error *err)
{
	const struct trial_request request = {.pod = install->request.source.pod,
	                                      .version = install->commit.version};

	enum program program = program_of(&install->bundle.main);
	struct report *report = install->session->report;

	report->expects_outage =
	        report_is_brief(report) && (program == PROGRAM_ETCD || program == PROGRAM_API_SERVER);
	trial_open(&install->trial, install->session, &request);
	if (trial_run(&install->trial, TRIAL_RECOVERING, err) < 0)
		return -1;
	if (install->trial.phase == TRIAL_RECOVERING)
		turn_tell_failure(&install->turn, &install->trial.outcome);
	if (trial_run(&install->trial, TRIAL_OVER, err) < 0)
		return -1;
	turn_conclude(&install->turn, &install->trial.outcome);
	/* We have finished the trial of an earlier run, which may have left its turn behind. */
	if (install->request.peers.selector && !install->commit.changed)
		turn_conclude_adopted(install->session, request.pod, &request.version.manifest,
		                      &install->trial.outcome);
	*verdict = install->trial.outcome.verdict;
	install->state = STATE_READY;
	return 0;
}

static int run_phases(struct install *install, struct deadline deadline, struct verdict *verdict,
                      struct error *err)
{
	if (!install_is_plain(install) && fetch_revision(install, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (lint(install, err) < 0)
		return -1;
	if (install_decide(install, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (check_node(install, err) < 0)
		return -1;
	if (install_check_data(install, err) < 0)
		return -1;
	if (install_check_handover(install, err) < 0)
		return -1;
	if (rehearse_change(install, deadline, err) < 0)
		return -1;
	if (install_save_snapshot(install, deadline, err) < 0)
		return -1;

	/* An admin's --timeout bounds the steps above, and then the wait for the node. */
	if (install->request.finds_out)
		deadline = deadline_in(deadline_length(deadline));
	if (install_is_plain(install))
		open_guard(install);
	if (install->session->dry_run)
		return pretend_to_make_live(install, verdict, err);
	if (make_live(install, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;

	if (!install->request.terms.is_in_place)
		report_live(install);
	else if (restart_in_place(install, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK || !install->request.terms.confirms)
		return 0;
	return try_revision(install, verdict, err);
}

int install_run(struct install *install, struct session *session, const struct install_request *request,
                struct deadline deadline, struct verdict *verdict, struct error *err)
{
	install->session = session;
	install->request = *request;
	*verdict = (struct verdict){.kind = VERDICT_OK};

	int result = run_phases(install, deadline, verdict, err);
	if (install_hand_back(install, result < 0, verdict, err) < 0)
		result = -1;
	if (!install_is_plain(install) && !session->dry_run)
		install_post_event(install, deadline, verdict, result < 0 ? err : NULL);
	return result;
}
