/* Where a handover fits into an install: before the rehearsal, before the commit, and after the trial. */
#include "internal.h"

#include "guard/base/signals.h"
#include "guard/node/steering.h"
#include "guard/policy/change/stand_in.h"
#include "handover_check.h"

/* After a rollback by hand, the kubelet has yet to stop one pod and start another. */
#define TIME_TO_COME_BACK MINUTES(3)
/* The server was not replaced, or its trial has just seen it work. */
#define TIME_TO_ANSWER SECONDS(15)

static struct handover_request request_of(const struct install *install)
{
	return (struct handover_request){
	        .disk = &install->before,
	        .next = &install->bundle.main,
	        .side_files = install->request.validation.side_files,
	        .skipped_checks = &install->request.checks.skipped,
	};
}

/* A repair must not be refused while the stand-in of an earlier run is what keeps the cluster up. */
static bool needs_stand_in(const struct install *install)
{
	if (!install->request.hands_over || !install->change.restarts_pod)
		return false;

	bool is_retry = install->change.kind == CHANGE_REPAIR || install->change.kind == CHANGE_RESTART;
	return install->handover || !is_retry ||
	       !handover_is_serving(install->session->layout, install->request.source.pod);
}

/* It may be the repair that the cluster waits for, so this does not refuse it. */
static void warn_of_earlier_stand_in(const struct install *install)
{
	const struct session *session = install->session;
	const struct handover_request request = request_of(install);
	AUTO(buffer_clear) struct buffer why = {0};
	struct error problem = {0};

	if (!handover_is_serving(session->layout, install->request.source.pod))
		return;
	if (!stand_in_is_ruled_out(&install->before.snapshot.live.manifest, &install->bundle.main, &why) &&
	    handover_check_side_files(&request, &problem) < 0)
		buffer_puts(&why, problem.message);
	if (why.size > 0)
		report_warning(
		        session->report,
		        "the stand-in of an earlier handover still serves, and is not safe beside this change, as %s; to stop it, end the process handover-steer",
		        why.data);
}

int install_check_handover(struct install *install, struct error *err)
{
	const struct handover_request request = request_of(install);

	if (install->request.finds_out && install->change.restarts_pod)
		warn_of_earlier_stand_in(install);
	if (install->request.finds_out && !install->request.hands_over && install->change.restarts_pod &&
	    !install->change.pod_is_down)
		return handover_suggest(install->session, &request, err);
	if (!needs_stand_in(install))
		return 0;

	if (handover_check(install->session, &request, err) < 0)
		return -1;
	if (install->request.checks.verify)
		report_warning(
		        install->session->report,
		        "the command of --verify will reach the stand-in, and not the new server, unless it connects to " UNSTEERED_ADDRESS);
	if (install->session->dry_run)
		report_detail(install->session->report, 0, "a stand-in would serve during the change");
	return 0;
}

int install_stand_in(struct install *install, bool *waited, struct error *err)
{
	const struct handover_request request = request_of(install);

	*waited = false;
	if (!needs_stand_in(install))
		return 0;
	if (install->handover)
		return handover_verify(install->handover, &install->before.snapshot, err);

	/* The wait for our turn may have been long. */
	*waited = true;
	if (handover_check(install->session, &request, err) < 0)
		return -1;
	return handover_begin(&install->handover, install->session, &request, err);
}

int install_hand_back(struct install *install, bool has_failed, struct verdict *verdict, struct error *err)
{
	struct session *session = install->session;
	enum handover_outcome *outcome = &install->handover_outcome;
	struct verdict why = {0};
	/* The error that ended the phases must outlast ours. */
	struct error problem = {0};
	int result = 0;

	if (install->handover && !install->committed) {
		/* Even after a signal we take down what we have set up. A second signal stops that. */
		signals_take();
		result = handover_finish(install->handover, TIME_TO_ANSWER, outcome, &why, &problem);
	} else if (install->handover && has_failed) {
		*outcome = HANDOVER_OPEN;
		report_warning(session->report, "the stand-in goes on serving until '%s' hands back",
		               our_command(session->layout, "resume").text);
	} else if (install->handover) {
		result = handover_finish(install->handover, TIME_TO_COME_BACK, outcome, &why, &problem);
	} else if (install->request.finds_out && install->committed && !has_failed && !session->dry_run &&
	           handover_is_serving(session->layout, install->request.source.pod)) {
		result = handover_resume(session, TIME_TO_ANSWER, outcome, &why, &problem);
	}

	if (why.kind != VERDICT_OK && verdict->kind == VERDICT_OK && !has_failed)
		*verdict = why;
	else if (why.kind != VERDICT_OK)
		report_warning(session->report, "%s. %s", why.reason, why.advice);
	if (result < 0 && !has_failed)
		*err = problem;
	return result;
}
