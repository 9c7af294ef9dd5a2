/* Under the locks we make no request, wait for nothing and log nothing: a rollback may be waiting for them.
 */
#include "guard/job/change/install_commit.h"

#include <inttypes.h>

#include "guard/base/signals.h"
#include "guard/policy/change/rerun.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"
#include "guard/store/monitor_lock.h"

void install_judge_basis(const struct install *install, const struct snapshot *snapshot,
                         struct verdict *verdict)
{
	const struct digest *based_on = install->request.based_on;

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!based_on || digest_equal(based_on, &snapshot->live.version.manifest))
		return;
	verdict_set(verdict, VERDICT_SUPERSEDED,
	            "someone else has changed %s meanwhile, and this change would undo theirs",
	            snapshot->live_name);
	verdict_advise(verdict, "Nothing was changed. Start again from the manifest that is live now");
}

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
	install_judge_basis(install, &disk->snapshot, verdict);
	if (verdict->kind != VERDICT_OK)
		return 0;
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
	        "To replace that manifest, name it with --pod; if it is a copy, move it out of the directory");
}

int install_choose_texts(struct install *install, struct disk *disk, struct error *err)
{
	const struct revision_source *source = &install->request.source;
	AUTO(bundle_files_clear) struct bundle_files stored = {0};

	if (install_is_plain(install))
		return 0;
	if (revision_examine(&disk->store, &disk->snapshot, source->revision, err) < 0)
		return -1;
	revision_read_copies(&disk->store, source->pod, source->revision,
	                     &install->bundle.secondary_manifests, &stored);
	return rerun_choose_texts(&disk->snapshot, source->revision, &stored, &install->bundle, err);
}

/* The choice under the locks is the one that counts. A turn that was taken for other bytes does not cover it.
 */
static int choose_final_texts(struct install *install, struct disk *disk, struct verdict *verdict,
                              struct error *err)
{
	const struct revision_source *source = &install->request.source;
	const struct digest expected = digest_of(&install->bundle.main_text);

	if (install_choose_texts(install, disk, err) < 0)
		return -1;
	if (install->turn.session && !streq(expected.hex, digest_of(&install->bundle.main_text).hex)) {
		verdict_set(verdict, VERDICT_BLOCKED,
		            "the revision's files have changed since we looked at the peers");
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

/* A rerun restarts nothing. Whatever ails the pod now, this revision has worked, and must not be undone. */
static bool has_proved_itself(const struct install *install, const struct snapshot *snapshot)
{
	return buffer_equal(&snapshot->live.text, &install->bundle.main_text) &&
	       version_equal(&snapshot->record.confirmed, &snapshot->live.version);
}

static int store_trial(struct install *install, struct disk *disk, struct error *err)
{
	const struct session *session = install->session;
	AUTO(pod_probes_clear) struct pod_probes old_pod = {0};

	pod_probes_read(&disk->snapshot.live.manifest, &old_pod);
	install->request.trial.old_grace_period = old_pod.grace_period;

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
	        .rules = install->request.trial,
	        .started_at = wall_now(),
	        .node = session->node,
	        .runtime_endpoint = endpoint,
	        .kubeconfig = kubeconfig_path,
	        .context = session->context,
	        .offline = !session->client,
	        .manifest_dir = manifest_dir,
	        .lock_file = session->layout->lock_files[0],
	};
	return trial_file_create(&disk->store, &trial, &install->trial_file, err);
}

static int commit_bundle(struct install *install, struct disk *disk, struct error *err)
{
	const struct install_request *request = &install->request;

	install->commit.author = install->session->author;
	install->commit.tried = request->confirms;
	install->commit.side_files = request->side_files;
	install->commit.terms.is_restart = request->is_restart;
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
	/* The live manifest may have changed while we waited. Under --skip-validation this would only log. */
	if (!install->request.validation.skip &&
	    validate_uid(&install->request.validation, install->request.manifest_file, &install->bundle.main,
	                 &disk.snapshot.live.manifest, err) < 0)
		return -1;
	if (choose_final_texts(install, &disk, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK)
		return 0;
	install->live_path =
	        xformat("%s/%s", install->session->layout->manifest_dir, disk.snapshot.live_name);
	buffer_append(&install->replaced_text, disk.snapshot.live.text.data, disk.snapshot.live.text.size);

	if (!dry_run && install->request.confirms && !has_proved_itself(install, &disk.snapshot)) {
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
			trial_file_end(&install->trial_file, &problem);
		return -1;
	}

	if (!dry_run && trial_files_end(&disk.store, pod, &install->trial_file, &problem) < 0)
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
