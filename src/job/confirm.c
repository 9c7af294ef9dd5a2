#include "guard/job/confirm.h"

#include <inttypes.h>

#include "guard/kube/actions.h"

enum {
	CRASH_LOOP_RESTARTS = 2
};
#define DISK_INTERVAL SECONDS(1)
#define RECORDING_BUDGET SECONDS(10)

struct trial {
	struct session *session;
	const struct layout *layout;
	const char *pod;
	const struct version *version;
	struct confirmation *confirmation;
	struct mirror_watch mirror_watch;
};

static void trial_clear(struct trial *trial)
{
	mirror_watch_clear(&trial->mirror_watch);
}

int confirm_prepare(struct session *session, const struct manifest *manifest, struct commit *commit,
                    struct error *err)
{
	AUTO_FREE char *name = manifest_mirror_name(manifest, session->node);
	const struct pod_query query = {
	        .namespace = manifest->namespace, .node = session->node, .name = name};
	AUTO(pod_set_clear) struct pod_set found = {0};
	const struct pod_sink sink = pod_set_sink(&found);

	if (pod_list(session->client, &query, &sink, NULL, err) < 0)
		return -1;
	commit->mirror_known = true;
	snprintf(commit->mirror_hash, sizeof commit->mirror_hash, "%s",
	         found.count > 0 ? found.items[0]->annotations.config_hash ?: "" : "");
	return 0;
}

static int check_still_live(const struct trial *trial, const struct snapshot *pod, struct error *err)
{
	int64_t live = pod->live.version.revision, ours = trial->version->revision;

	if (version_equal(&pod->live.version, trial->version))
		return 0;
	trial->confirmation->replaced = true;
	if (live > ours)
		error_set(err, FAILURE_SUPERSEDED,
		          "revision %" PRId64 " of %s went live before revision %" PRId64 " was confirmed",
		          live, trial->pod, ours);
	else
		error_set(err, FAILURE_UNCONFIRMED,
		          "someone replaced the manifest of %s before revision %" PRId64 " was confirmed",
		          trial->pod, ours);
	return fail_advising(err, "It was left as it is; see 'installer-guard status'");
}

static int look_at_disk(struct trial *trial, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};

	if (disk_read(trial->layout, trial->pod, &disk, err) < 0 ||
	    check_still_live(trial, &disk.pod, err) < 0)
		return -1;
	trial->confirmation->confirmed_before = version_equal(&disk.pod.record.confirmed, trial->version);
	if (!trial->mirror_watch.name)
		mirror_watch_start(&trial->mirror_watch, trial->session, &disk.pod);
	return 0;
}

static int judge(void *context, const struct pod_set *pods, msec_t *wake, struct error *err)
{
	struct trial *trial = context;
	struct mirror_watch *mirror_watch = &trial->mirror_watch;
	struct report *report = trial->session->report;

	(void)pods;
	if (look_at_disk(trial, err) < 0)
		return -1;
	*wake = earlier(*wake, monotonic_now() + DISK_INTERVAL);

	enum mirror_state state = mirror_watch_judge(mirror_watch, trial->confirmation->ready_for, wake);
	if (state == MIRROR_READY || (state == MIRROR_DEGRADED && trial->confirmation->stop_at_crash_loop &&
	                              mirror_watch->restarts >= CRASH_LOOP_RESTARTS))
		return 1;
	report_next_look(report);
	report_state(report,
	             &(struct notice){STATE_WAITING, mirror_watch->namespace, mirror_watch->name,
	                              mirror_watch->reason.data},
	             "for %s: %s", mirror_watch->name, mirror_watch->reason.data);
	report_progress(report, mirror_watch->reason.data, trial->session->deadline);
	return 0;
}

static int record(struct trial *trial, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};

	session_start(trial->session, RECORDING_BUDGET);
	if (disk_lock(trial->session, trial->layout, trial->pod, &disk, err) < 0 ||
	    check_still_live(trial, &disk.pod, err) < 0 ||
	    commit_confirmation(&disk.store, &disk.pod, err) < 0) {
		disk_unlock(&disk);
		if (trial->confirmation->replaced || err->code >= FAILURE_SIGNAL)
			return -1;
		report_warning(trial->session->report, "the confirmation was not recorded: %s", err->message);
	}
	disk_unlock(&disk);
	mirror_watch_report_ready(&trial->mirror_watch, trial->session->report, trial->pod,
	                          trial->confirmation->ready_for);
	return 0;
}

int confirm(struct session *session, const struct layout *layout, const char *pod,
            const struct version *version, struct confirmation *confirmation, struct error *err)
{
	AUTO(trial_clear) struct trial trial = {session, layout, pod, version, confirmation, {.name = NULL}};
	const struct mirror_watch *mirror_watch = &trial.mirror_watch;

	if (look_at_disk(&trial, err) < 0)
		return -1;
	session_start(session, confirmation->budget);
	session->client->patient = true;
	int settled = pod_watch_until(&trial.mirror_watch.watch, session->deadline, judge, &trial, err);
	session->client->patient = false;
	pod_watch_suspend(&trial.mirror_watch.watch);
	report_progress(session->report, NULL, 0);
	if (settled > 0 && mirror_watch->state == MIRROR_READY)
		return record(&trial, err);
	if (settled < 0 && (confirmation->replaced || err->code >= FAILURE_SIGNAL))
		return -1;

	AUTO_FREE char *why = xstrdup(settled < 0 ? err->message : mirror_watch->reason.data);
	if (look_at_disk(&trial, err) < 0)
		return -1;
	confirmation->degraded = mirror_watch->has_crashed;
	report_blame(session->report, mirror_watch->namespace, mirror_watch->name);
	error_set(err, FAILURE_UNCONFIRMED,
	          "revision %" PRId64 " of %s is installed, but %s is %s after %s: %s", version->revision,
	          pod, mirror_watch->name,
	          mirror_watch->state == MIRROR_DEGRADED ? "Degraded"
	          : mirror_watch->has_crashed            ? "crashing"
	                                                 : "not confirmed ready",
	          duration_text(monotonic_now() - session->started).text, why);
	return fail_advising(err,
	                     "Look with 'installer-guard status' and 'crictl ps -a', or go back with "
	                     "'installer-guard rollback --pod %s'",
	                     pod);
}
