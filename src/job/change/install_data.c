/* Keeps a change from harming etcd's data, which no rollback would bring back. */
#include "internal.h"

#include "guard/check/encryption.h"
#include "guard/check/etcd.h"
#include "guard/etcd/client.h"
#include "guard/etcd/cluster.h"
#include "guard/job/change/preflight.h"
#include "guard/policy/history.h"
#include "guard/store/etcd_backup.h"

#define TIME_TO_READ_DATA SECONDS(30)
#define TIME_TO_CONNECT SECONDS(4)
#define TIME_FOR_SNAPSHOT_IN_OUTAGE SECONDS(30)

static bool is_skipped(const struct install *install, const char *name)
{
	return strings_contain(&install->request.checks.skipped, name);
}

static struct encryption_step step_of(const struct install *install)
{
	return (struct encryption_step){
	        .live = &install->before.snapshot.live.manifest,
	        .next = &install->bundle.main,
	        .files = install->request.validation.side_files,
	        .patience = TIME_TO_READ_DATA,
	};
}

/* A newer etcd may convert the data for good, and another directory may not have it. */
static bool puts_data_at_risk(const struct install *install)
{
	AUTO(component_clear) struct component live = component_of(&install->before.snapshot.live.manifest);
	AUTO(component_clear) struct component next = component_of(&install->bundle.main);
	AUTO_FREE char *live_dir = etcd_data_dir(&live);
	AUTO_FREE char *next_dir = etcd_data_dir(&next);

	return live.program == PROGRAM_ETCD && (!streq(live.image, next.image) || !streq(live_dir, next_dir));
}

int install_look_at_data(const struct install *install, struct change_facts *facts, struct error *err)
{
	const struct encryption_step step = step_of(install);
	const struct rollback_question question = {
	        .pod = install->request.source.pod,
	        .to_revision = history_last_working(facts->snapshot),
	        .service = facts->pod_is_down ? HAS_NEVER_SERVED : MAY_HAVE_SERVED,
	        .serves_cluster = true,
	        /* A pod that is up goes on writing, so what etcd holds now says too little. */
	        .patience = facts->pod_is_down ? BRIEF_LOOK_AT_DATA : 0,
	};
	struct rollback_safety safety;

	facts->touches_data = encryption_is_touched(&step) || puts_data_at_risk(install);

	/* Only a repair may fall back past the live manifest. */
	if ((!facts->pod_is_down && !facts->earlier) || question.to_revision == NO_REVISION)
		return 0;
	if (rollback_judge_safety(install->session, &question, &safety, err) < 0)
		return -1;
	facts->last_working_is_outdated = safety.harm[0] || (safety.keys_differ && !safety.keys_go_back);
	return 0;
}

/* The live member is asked where it listens now. With none, the new manifest may still name the others. */
static struct etcd_access access_of(const struct install *install)
{
	const struct manifest *live = &install->before.snapshot.live.manifest;

	return etcd_access_of_member(install->session->layout->manifest_dir,
	                             live->name ? live : &install->bundle.main, NULL);
}

static int check_new_cluster(const struct install *install, struct checks *checks, struct error *err)
{
	AUTO(component_clear) struct component next = component_of(&install->bundle.main);

	if (!etcd_forces_new_cluster(&next))
		return 0;

	AUTO(etcd_access_clear) struct etcd_access access = access_of(install);
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	if (etcd_cluster_ask(&access, monotonic_now() + ETCD_PATIENCE, &cluster, err) < 0)
		return -1;
	/* The session keeps its client only if the server has answered. */
	etcd_check_new_cluster(&cluster, install->session->client != NULL, checks);
	return 0;
}

/* The running server has read its keys when it started, which was after its manifest was written. */
static bool keys_were_edited(const struct live_manifest *live)
{
	AUTO(component_clear) struct component server = component_of(&live->manifest);
	AUTO_FREE char *path =
	        component_host_path(&server, component_flag(&server, "encryption-provider-config"));
	struct stat status;

	return path && stat(path, &status) == 0 && msec_of(status.st_ctim) > msec_of(live->status.st_ctim);
}

int install_check_data(struct install *install, struct error *err)
{
	struct encryption_step step = step_of(install);
	AUTO(checks_clear) struct checks answers = {0};

	if (!install->request.finds_out || !install->change.restarts_pod)
		return 0;
	/* A trial can undo a lost key, but not the removal of members. So that check must be skipped by name.
	 */
	if (check_new_cluster(install, &answers, err) < 0)
		return -1;
	step.live_has_other_keys =
	        !install->change.pod_is_down && keys_were_edited(&install->before.snapshot.live);
	if (!is_skipped(install, CHECK_PREFLIGHT) && !is_skipped(install, CHECK_ENCRYPTION) &&
	    encryption_check_change(&step, &answers, err) < 0)
		return -1;
	checks_skip(&answers, &install->request.checks.skipped);

	ARRAY_FOREACH (answer, answers.list) {
		checks_add_copy(&install->checks, answer);
		if (answer->result == CHECK_NOT_SEEN && answer->advice)
			report_warning(install->session->report, "%s. %s", answer->reason, answer->advice);
	}

	const struct check *failure = checks_find(&answers, NULL, CHECK_FAILED);
	if (!failure)
		return 0;
	error_set(err, FAILURE_INPUT, "check %s: %s", failure->name, failure->reason);
	return fail_advising(err, "%s. Nothing was changed; if you mean it, pass --skip-check %s",
	                     failure->advice, failure->name);
}

static int save_snapshot(const struct install *install, msec_t until, struct etcd_backup *backup,
                         struct error *err)
{
	AUTO(etcd_access_clear) struct etcd_access access = access_of(install);
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	struct session *session = install->session;

	if (etcd_connect(&access, monotonic_now() + TIME_TO_CONNECT, &client, err) < 0)
		return -1;
	if (etcd_backup_begin(session->layout, client.db_size, backup, err) < 0)
		return -1;
	report_progress(session->report, "saving a snapshot of etcd", until);
	int result = etcd_snapshot(&client, backup->fd, until, err);
	report_progress(session->report, NULL, 0);
	if (result < 0)
		return -1;
	return etcd_backup_keep(backup, install->request.source.pod, err);
}

int install_save_snapshot(const struct install *install, struct deadline deadline, struct error *err)
{
	AUTO(etcd_backup_clear) struct etcd_backup backup = {0};
	struct report *report = install->session->report;

	if (!install->request.finds_out || install->session->dry_run || !puts_data_at_risk(install) ||
	    is_skipped(install, CHECK_ETCD_SNAPSHOT))
		return 0;

	msec_t until = deadline_for_requests(deadline).at;
	if (install->change.pod_is_down)
		until = earlier(until, monotonic_now() + TIME_FOR_SNAPSHOT_IN_OUTAGE);
	if (save_snapshot(install, until, &backup, err) == 0) {
		report_phase(report, "saved a snapshot of etcd as %s", backup.path);
		return 0;
	}
	if (err->code >= FAILURE_SIGNAL)
		return -1;
	report_warning(report, "going on with no snapshot of etcd: %s", err->message);
	return 0;
}
