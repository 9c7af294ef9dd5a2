/* The steps of an install, in order. Start reading at install_run(), at the end. */
#include "guard/job/change/install.h"

#include <inttypes.h>

#include "guard/base/loop.h"
#include "guard/job/change/install_commit.h"
#include "guard/job/change/install_event.h"
#include "guard/job/change/rehearsal.h"
#include "guard/job/change/turn_wait.h"

/* How long a look at the installer pods stays fresh. */
#define LOOK_LIFETIME SECONDS(1)
/* How long certs stay fresh, while an outage holds up the steps after their fetch. */
#define CERT_LIFETIME SECONDS(5)
#define CONTENTION_PAUSE 40
/* After that, a cert that keeps changing under us is left to whoever writes it. */
#define MOST_CERT_REFETCHES 3

enum attempt_end {
	ATTEMPT_FAILED,
	/* We had to wait for something, and what we saw before that may have changed. */
	ATTEMPT_STALE,
	/* The verdict is final: OK if the revision is live. */
	ATTEMPT_CONCLUDED,
};

void install_clear(struct install *install)
{
	trial_clear(&install->trial);
	trial_file_release(&install->trial_file);
	guard_clear(&install->guard);
	bundle_clear(&install->bundle);
	commit_clear(&install->commit);
	free(TAKE(install->live_path));
	buffer_clear(&install->replaced_text);
}

static int fetch(struct install *install, enum fetch_scope scope, struct deadline deadline, struct error *err)
{
	const struct revision_source *source = &install->request.source;

	if (install_is_plain(install))
		return 0;
	if (scope == FETCH_REVISION_AND_CERTS && install->request.cert_dir)
		cert_stamps_take(install->request.cert_dir, &install->commit.cert_stamps);
	if (fetch_bundle(install->session, source, scope, deadline, &install->bundle, err) < 0)
		return -1;
	if (install->validated)
		return 0;

	AUTO_FREE char *origin = xformat("ConfigMap %s/%s-%" PRId64, install->session->namespace, source->pod,
	                                 source->revision);
	install->validated = true;
	return validate_revision(&install->request.validation, origin, &install->bundle, err);
}

/* The refusals that depend on the live manifest. They come before any waiting, so that they come at once. */
static int check_against_live(struct install *install, struct deadline deadline, struct verdict *verdict,
                              struct error *err)
{
	const struct install_request *request = &install->request;
	struct session *session = install->session;
	AUTO(disk_clear) struct disk disk = {0};
	const struct live_manifest *live = &disk.snapshot.live;
	bool rehearses = request->rehearses && !session->dry_run;

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!rehearses && !install->bundle.main.uid && !request->based_on)
		return 0;
	if (fetch(install, FETCH_REVISION, deadline, err) < 0)
		return -1;
	if (disk_read(session->layout, request->source.pod, &disk, err) < 0)
		return -1;

	install_judge_basis(install, &disk.snapshot, verdict);
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (validate_uid(&request->validation, request->manifest_file, &install->bundle.main, &live->manifest,
	                 err) < 0)
		return -1;
	if (install_choose_texts(install, &disk, err) < 0)
		return -1;
	if (!rehearses || buffer_equal(&live->text, &install->bundle.main_text))
		return 0;

	const struct rehearsal_request rehearsal = {.manifest = &install->bundle.main,
	                                            .live = &live->manifest,
	                                            .side_files = request->side_files,
	                                            .flags_only = !install_is_plain(install),
	                                            .deadline = NEVER};
	AUTO(checks_clear) struct checks checks = {0};
	return rehearse(session, &rehearsal, &checks, err);
}

/* Someone got to the disk first. `verdict` says who. */
static enum attempt_end yield(struct install *install, struct deadline deadline, struct verdict *verdict,
                              struct error *err)
{
	struct verdict by_live_revision;

	if (supersession_judge(&install->guard.supersession, install->session, deadline, &by_live_revision,
	                       err) < 0)
		return ATTEMPT_FAILED;
	if (by_live_revision.kind != VERDICT_OK) {
		*verdict = by_live_revision;
		return ATTEMPT_CONCLUDED;
	}

	if (loop_sleep(monotonic_now() + jitter(CONTENTION_PAUSE), err) < 0)
		return ATTEMPT_FAILED;
	return deadline_passed(deadline) ? ATTEMPT_CONCLUDED : ATTEMPT_STALE;
}

static int await_turn(struct install *install, struct deadline deadline, bool *waited,
                      struct verdict *verdict, struct error *err)
{
	const struct install_request *request = &install->request;
	const struct turn_request wanted = {
	        .peers = request->peers,
	        .pod = request->source.pod,
	        .bundle = &install->bundle,
	        .side_files = request->side_files,
	        .revision = request->source.revision,
	        .trial = request->confirms ? &request->trial : NULL,
	};
	AUTO(disk_clear) struct disk disk = {0};

	/* A turn is for a restart, and is marked with the manifest's checksum. */
	if (!install_is_plain(install) &&
	    disk_read(install->session->layout, request->source.pod, &disk, err) < 0)
		return -1;
	if (install_choose_texts(install, &disk, err) < 0)
		return -1;
	return turn_wait(&install->turn, install->session, &wanted, deadline, waited, verdict, err);
}

/* The wait for a turn has just seen the mirror pod, and that saves a request. */
static int note_old_pod(struct install *install, struct deadline deadline, struct error *err)
{
	const struct turn *turn = &install->turn;
	struct commit *commit = &install->commit;
	bool ask_server = install->request.confirms && install->session->client && !turn->mirror_known;

	if (confirmation_note_old_pod(install->session, &install->bundle.main, ask_server, deadline, commit,
	                              err) < 0)
		return -1;
	if (turn->mirror_known && (!commit->mirror_known || !is_empty(turn->mark.replaced_hash))) {
		commit->mirror_known = true;
		memcpy(commit->mirror_hash, turn->mark.replaced_hash, sizeof commit->mirror_hash);
	}
	return 0;
}

/* Whoever has written a cert since our fetch may have had a newer one than ours, or an older one. */
static bool should_refetch_certs(const struct install *install, struct deadline deadline)
{
	const char *cert_dir = install->request.cert_dir;

	if (!cert_dir || install->cert_refetches == MOST_CERT_REFETCHES || deadline_passed(deadline))
		return false;
	return cert_stamps_are_outdated(&install->commit.cert_stamps, cert_dir, &install->bundle.certs);
}

/* Commits, unless the turn or the look at the installer pods, made at `looked_at`, has lapsed. */
static enum attempt_end commit_if_still_clear(struct install *install, msec_t looked_at,
                                              struct deadline deadline, struct verdict *verdict,
                                              struct error *err)
{
	struct session *session = install->session;

	if (note_old_pod(install, deadline, err) < 0)
		return ATTEMPT_FAILED;
	if (turn_mark(&install->turn, deadline, verdict, err) < 0)
		return ATTEMPT_FAILED;
	if (verdict->kind == VERDICT_BLOCKED)
		return yield(install, deadline, verdict, err);

	/* The steps above can be slow, and another installer may have started meanwhile. */
	if (monotonic_now() - looked_at > LOOK_LIFETIME) {
		if (guard_look(&install->guard, deadline, verdict, err) < 0)
			return ATTEMPT_FAILED;
		if (verdict->kind == VERDICT_SUPERSEDED)
			return ATTEMPT_CONCLUDED;
		if (verdict->kind == VERDICT_BLOCKED)
			return ATTEMPT_STALE;
	}
	bool had_outage = session->client && session->client->last_failure >= looked_at;
	if (had_outage && monotonic_now() - looked_at > CERT_LIFETIME)
		return ATTEMPT_STALE;
	if (should_refetch_certs(install, deadline)) {
		install->cert_refetches++;
		return ATTEMPT_STALE;
	}

	install->commit.not_after = install->turn.fence;
	if (install_commit(install, verdict, err) < 0) {
		if (!install->commit.was_too_late)
			return ATTEMPT_FAILED;
		turn_word_too_late(verdict);
		return ATTEMPT_CONCLUDED;
	}
	if (verdict->kind == VERDICT_BLOCKED)
		return yield(install, deadline, verdict, err);
	return ATTEMPT_CONCLUDED;
}

/* Goes from a look that was clear just now to the commit. */
static enum attempt_end attempt(struct install *install, struct deadline deadline, struct verdict *verdict,
                                struct error *err)
{
	msec_t looked_at = monotonic_now();
	bool waited = false;

	guard_report_clear(&install->guard);
	if (fetch(install, FETCH_REVISION_AND_CERTS, deadline, err) < 0)
		return ATTEMPT_FAILED;

	if (install->request.peers.selector && await_turn(install, deadline, &waited, verdict, err) < 0)
		return ATTEMPT_FAILED;
	if (verdict->kind != VERDICT_OK)
		return ATTEMPT_CONCLUDED;
	if (waited)
		return ATTEMPT_STALE;

	enum attempt_end end = commit_if_still_clear(install, looked_at, deadline, verdict, err);
	/* The wait that follows may be long, and a marked turn does not lapse. */
	if (end == ATTEMPT_STALE)
		turn_give_back(&install->turn);
	return end;
}

/* Waits for the node, and commits. Each wait starts over, as what we saw before it may have changed. */
static int make_live(struct install *install, struct deadline deadline, struct verdict *verdict,
                     struct error *err)
{
	if (guard_look(&install->guard, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_SUPERSEDED)
		return 0;

	enum attempt_end end = ATTEMPT_STALE;
	if (verdict->kind == VERDICT_OK)
		end = attempt(install, deadline, verdict, err);

	while (end == ATTEMPT_STALE) {
		/* An invalid revision should fail now, and not after the wait. */
		if (fetch(install, FETCH_REVISION, deadline, err) < 0)
			return -1;
		if (guard_wait(&install->guard, deadline, verdict, err) < 0)
			return -1;
		if (verdict->kind != VERDICT_OK)
			return 0;
		end = attempt(install, deadline, verdict, err);
	}
	return end == ATTEMPT_FAILED ? -1 : 0;
}

/* Waits for nothing, and finds the changes even if the real run would have to wait. */
static int dry_run(struct install *install, struct verdict *verdict, struct error *err)
{
	struct verdict unused;
	bool waited;

	install->guard.rules.timing = (struct settle_rules){0};
	if (guard_look(&install->guard, deadline_in(0), verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_SUPERSEDED)
		return 0;

	if (fetch(install, FETCH_REVISION_AND_CERTS, deadline_in(0), err) < 0)
		return -1;
	if (install_commit(install, &unused, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK || !install->request.peers.selector)
		return 0;
	return await_turn(install, deadline_in(0), &waited, verdict, err);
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

static int try_revision(struct install *install, struct verdict *verdict, struct error *err)
{
	const struct trial_request request = {
	        .pod = install->request.source.pod,
	        .version = install->commit.version,
	        .rules = install->request.trial,
	};

	trial_open(&install->trial, install->session, &request, &install->trial_file);
	if (trial_run(&install->trial, err) < 0)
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

int install_run(struct install *install, struct session *session, const struct install_request *request,
                struct deadline deadline, struct verdict *verdict, struct error *err)
{
	install->session = session;
	install->request = *request;
	install->request.guard.static_pod = request->source.pod;
	if (install_is_plain(install))
		install->request.guard.second_namespace =
		        session_second_namespace(session, &install->bundle.main);
	guard_open(&install->guard, session, &install->request.guard);
	if (check_against_live(install, deadline, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (session->dry_run)
		return dry_run(install, verdict, err);

	int result = make_live(install, deadline, verdict, err);
	guard_suspend(&install->guard);
	if (!install->committed)
		turn_give_back(&install->turn);
	if (result == 0 && verdict->kind == VERDICT_OK) {
		report_live(install);
		if (request->confirms)
			result = try_revision(install, verdict, err);
	}

	if (!install_is_plain(install))
		install_post_event(install, deadline, verdict, result < 0 ? err : NULL);
	return result;
}
