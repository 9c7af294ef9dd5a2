/* What follows the commit: the report, the confirmation, the way back, and the Event. */
#include "guard/job/install.h"

#include <inttypes.h>

#include "guard/job/rollback.h"
#include "guard/kube/actions.h"

#define ROLLBACK_BUDGET MINUTES(2)

void install_clear(struct install *install)
{
	guard_clear(&install->guard);
	bundle_clear(&install->bundle);
	commit_clear(&install->commit);
	buffer_clear(&install->replaced_text);
	last_writes_clear(&install->last_writes);
}

static void report_commit(struct install *install)
{
	struct session *session = install->session;
	const struct commit *commit = &install->commit;
	const char *pod = install->source.pod;
	size_t count = commit->changes.count;

	session->report->revision = commit->version.revision;
	install->state = commit->changed ? STATE_INSTALLED : STATE_UNCHANGED;
	disk_report_commit(session, commit);
	if (commit->dry_run)
		return;

	AUTO_FREE char *reason = commit->changed ? xformat("%zu file%s changed", count, plural(count))
	                                         : xstrdup("every file is as it should be");
	report_state(session->report, &(struct notice){.state = install->state, .pod = pod, .reason = reason},
	             "revision %" PRId64 " of %s is live: %s", commit->version.revision, pod, reason);
}

/* `err` says why. It is a failure either way. */
static int go_back(struct install *install, struct error *err)
{
	const struct rollback_request request = {install->layout, install->source.pod, NO_REVISION,
	                                         &install->commit.version};
	AUTO(commit_clear) struct commit commit = {0};
	struct error problem;
	int64_t from;

	session_start(install->session, ROLLBACK_BUDGET);
	if (roll_back(install->session, &request, &commit, &from, &problem) < 0) {
		error_set(err,
		          problem.code == FAILURE_SUPERSEDED || problem.code >= FAILURE_SIGNAL
		                  ? problem.code
		                  : FAILURE_UNCONFIRMED,
		          "%.600s; it was not rolled back: %.600s", err->message, problem.message);
		return fail_advising(err, "%s", text_or(problem.advice, "See 'installer-guard status'"));
	}
	install->rolled_back_to = commit.version;
	report_blame(install->session->report, NULL, install->source.pod);
	error_set(err, FAILURE_ROLLED_BACK, "revision %" PRId64 " is live again: %s", commit.version.revision,
	          err->message);
	return fail_advising(err, "Find the cause with 'crictl logs' before you install it again");
}

static int confirm_or_go_back(struct install *install, struct error *err)
{
	struct confirmation *confirmation = &install->confirmation;

	confirmation->stop_at_crash_loop = install->rollback != ROLLBACK_NEVER;
	if (confirm(install->session, install->layout, install->source.pod, &install->commit.version,
	            confirmation, err) == 0) {
		install->state = STATE_READY;
		return 0;
	}
	bool wanted = install->rollback == ROLLBACK_UNCONFIRMED ||
	              (install->rollback == ROLLBACK_DEGRADED && confirmation->degraded);
	/* A rerun restarts nothing: whatever ails the pod now, this revision has worked. */
	if (confirmation->confirmed_before &&
	    buffer_equal(&install->replaced_text, &install->bundle.main_text))
		return -1;
	return wanted && err->code == FAILURE_UNCONFIRMED && !confirmation->replaced ? go_back(install, err)
	                                                                             : -1;
}

static struct owner event_subject(const struct install *install)
{
	const struct pod *own = guard_own_pod(&install->guard);

	if (!own)
		return (struct owner){
		        .api_version = "v1", .kind = "Namespace", .name = install->session->namespace};
	ARRAY_FOREACH (owner, own->owners)
		if (owner->controller && owner->name)
			return *owner;
	return (struct owner){.api_version = "v1", .kind = "Pod", .name = own->name, .uid = own->uid};
}

/* In the Go installer's words, which operators and alerts match on. */
static void post_event(struct install *install, const struct error *failure)
{
	struct session *session = install->session;
	int64_t revision = install->source.revision;
	AUTO_FREE char *message =
	        failure ? xformat("Installing revision %" PRId64 ": %.900s", revision, failure->message)
	                : xformat("Successfully installed revision %" PRId64, revision);

	session_post_event(session, &(struct event){.namespace = session->namespace,
	                                            .object = event_subject(install),
	                                            .component = "static-pod-installer",
	                                            .host = session->node,
	                                            .reason = failure ? "StaticPodInstallerFailed"
	                                                              : "StaticPodInstallerCompleted",
	                                            .message = message,
	                                            .warning = failure != NULL});
}

int install_run(struct install *install, struct error *err)
{
	struct session *session = install->session;
	int result = install_commit(install, err);

	pod_watch_suspend(&install->guard.watch);
	if (result == 0)
		report_commit(install);
	if (session->dry_run)
		return result;
	if (result == 0 && install->wait_ready)
		result = confirm_or_go_back(install, err);
	if (!install_is_plain(install) && !session->client->in_outage &&
	    (result == 0 || err->code < FAILURE_SIGNAL))
		post_event(install, result < 0 ? err : NULL);
	return result;
}
