/* Under the locks we make no request, wait for nothing and log nothing: a rollback may be waiting for them.
 */
#include "internal.h"

#include <inttypes.h>

#include "guard/base/signals.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"
#include "guard/store/monitor_lock.h"

/* Takes the locks and reads the snapshot, unless something is in the way. */
static int lock_and_look(struct install *install, struct disk *disk, struct verdict *verdict,
                         struct error *err)
{
	const char *pod = install->request.source.pod;

	if (store_take_locks(install->session->layout, &disk->store, verdict, err) < 0)
		return -1;
	if (verdict->kind == VERDICT_OK)
		monitor_lock_take(&disk->store, pod, verdict, &install->commit.warnings);
	if (verdict->kind != VERDICT_OK)
		return 0;

	if (hold_judge(&disk->store, pod, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;

	if (snapshot_read(&disk->store, pod, &disk->snapshot, err) < 0)
		return -1;
	if (!buffer_equal(&disk->snapshot.live.text, &install->before.snapshot.live.text)) {
		verdict_set(verdict, VERDICT_BLOCKED, "another installer changed %s just before us", pod);
		verdict_advise(verdict, "Run again");
		return 0;
	}
	turn_judge_commit(&install->turn, &disk->snapshot, verdict);
	if (verdict->kind != VERDICT_OK)
		return 0;
	return guard_judge_disk(&install->guard, &disk->store, &disk->snapshot, verdict, err);
}

/* An operator cannot move a file away, so its install only warns. */
static int find_duplicates(const struct install *install, const struct disk *disk, struct strings *duplicates,
                           struct error *err)
{
	const struct manifest *manifest = &install->bundle.main;

	if (inspect_duplicates(&disk->store, disk->snapshot.live_name, manifest, duplicates, err) < 0)
		return -1;
	if (duplicates->count == 0 || !install_is_plain(install))
		return 0;

	error_set(err, FAILURE_GENERAL, "%s also defines the pod %s/%s, and the kubelet would run either",
	          duplicates->items[0], manifest->namespace, manifest->name);
	return fail_advising(
	        err,
	        "Move the one that is a copy out of the directory. To replace the other, name it as the pod to change");
}

/* The choice under the locks is the one that counts. What was decided for other bytes does not cover it.
 */
static int choose_final_texts(struct install *install, struct disk *disk, struct verdict *verdict,
                              struct error *err)
{
	const struct revision_source *source = &install->request.source;
	const struct digest expected = digest_of(&install->bundle.main_text);

	if (install_choose_texts(install, disk, err) < 0)
		return -1;
	if (!streq(expected.hex, digest_of(&install->bundle.main_text).hex)) {
		verdict_set(verdict, VERDICT_BLOCKED,
		            "the revision's files have changed since we looked at them");
		verdict_advise(verdict, "Run again");
	} else if (install->bundle.restarts_for_files) {
		AUTO_FREE char *warning = xformat(
		        "revision %" PRId64
		        " of %s was live with other files, as from before the cluster was restored, so its pod is restarted",
		        source->revision, source->pod);

		strings_add_once(&install->commit.warnings, warning);
	}
	return 0;
}

static int store_trial(struct install *install, struct disk *disk, struct error *err)
{
	const struct session *session = install->session;
	struct stored_change *stored = &install->trial.stored;

	/* `resume` runs in another directory, and without our environment. */
	const char *kubeconfig = text_or(session->kubeconfig, getenv("KUBECONFIG"));
	AUTO_FREE char *kubeconfig_path = is_empty(kubeconfig) ? NULL : realpath(kubeconfig, NULL);
	AUTO_FREE char *manifest_dir = realpath(session->layout->manifest_dir, NULL);
	AUTO_FREE char *endpoint = xstrdup("none");
	if (runtime_present(session->runtime)) {
		free(endpoint);
		endpoint = xformat("unix://%s", runtime_socket(session->runtime));
	}

	const struct stored_trial trial = {
	        .pod = install->request.source.pod,
	        .manifest = digest_of(&install->bundle.main_text),
	        .rules = stored->change.trial,
	        .started_at = stored->started_at,
	        .node = session->node,
	        .runtime_endpoint = endpoint,
	        .kubeconfig = kubeconfig_path,
	        .context = session->context,
	        .offline = !session->client,
	        .manifest_dir = manifest_dir,
	        .lock_file = session->layout->lock_files[0],
	};
	return trial_file_create(&disk->store, &trial, stored, &install->trial.file, err);
}

static int commit_bundle(struct install *install, struct disk *disk, struct error *err)
{
	const struct install_request *request = &install->request;

	install->commit.author = install->session->author;
	install->commit.tried = request->terms.confirms;
	install->commit.side_files = request->validation.side_files;
	install->commit.terms = (struct plan_terms){
	        .purpose = request->terms.is_start ? PLAN_TO_START : PLAN_TO_CHANGE,
	        .is_restart = request->terms.is_restart && !request->terms.is_in_place,
	        .replaces_broken = install->change.replaces_broken,
	        .last_working = install->change.last_working,
	};
	if (install_is_plain(install))
		return commit_plain(&disk->store, &disk->snapshot, &install->bundle, &install->commit, err);
	return commit_revision(&disk->store, &disk->snapshot, request->source.revision, &install->bundle,
	                       request->cert_dir, &install->commit, err);
}

static int commit_under_lock(struct install *install, struct strings *duplicates, struct verdict *verdict,
                             struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	const char *pod = install->request.source.pod;
	bool dry_run = install->session->dry_run;
	struct error problem = {0};

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (dry_run && disk_read(install->session->layout, pod, &disk, err) < 0)
		return -1;
	if (!dry_run && lock_and_look(install, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	if (find_duplicates(install, &disk, duplicates, err) < 0)
		return -1;
	if (choose_final_texts(install, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;

	install->trial.stored.change = install->change;
	install->trial.stored.started_at = wall_now();
	install->trial.stored.booted_at = wall_time_of_boot();
	if (!dry_run && install->change.stores_trial) {
		/* From here on a dropped connection must not leave a revision live with nobody watching it.
		 */
		signals_outlive_hangup();
		if (store_trial(install, &disk, err) < 0)
			return -1;
	}

	install->commit.dry_run = dry_run;
	if (commit_bundle(install, &disk, err) < 0) {
		/* If the failure came after the rename, the revision is live, and its trial stays open for
		 * `resume`. */
		snapshot_clear(&disk.snapshot);
		if (snapshot_read(&disk.store, pod, &disk.snapshot, &problem) == 0 &&
		    !buffer_equal(&disk.snapshot.live.text, &install->bundle.main_text))
			trial_file_end(&install->trial.file, &problem);
		return -1;
	}

	if (!dry_run && trial_files_end(&disk.store, pod, &install->trial.file, &problem) < 0)
		strings_add(&install->commit.warnings, problem.message);
	return 0;
}

int install_commit(struct install *install, struct verdict *verdict, struct error *err)
{
	AUTO(strings_clear) struct strings duplicates = {0};
	struct session *session = install->session;

	if (signals_check(err) < 0)
		return -1;
	if (commit_under_lock(install, &duplicates, verdict, err) < 0) {
		disk_report_warnings(session, &install->commit);
		return -1;
	}
	if (verdict->kind != VERDICT_OK)
		return 0;

	install->committed = true;
	install->state = install->commit.changed ? STATE_INSTALLED : STATE_UNCHANGED;
	session->report->revision = install->commit.version.revision;
	disk_report_duplicates(session, &duplicates);
	disk_report_commit(session, &install->commit);
	return 0;
}
