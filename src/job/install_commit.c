/* The way to the commit. Whatever we waited for may have changed the rest, so each wait starts it over. */
#include "guard/job/install.h"

#include <inttypes.h>

#include "guard/base/signals.h"
#include "guard/job/health.h"
#include "guard/store/hold.h"

#define LOOK_LIFETIME SECONDS(1) /* how long a look at the installer pods stays fresh */
#define CERT_LIFETIME SECONDS(5) /* how long certs stay fresh, while an outage holds up the others */
#define CONTENTION_PAUSE 40

enum step {
	STEP_FAILED = -1,
	STEP_START_OVER,
	STEP_DONE
};

static bool is_superseded_by(const struct install *install, const struct snapshot *pod)
{
	return !install_is_plain(install) && !install->guard.rules.claim.allow_downgrade &&
	       history_cluster_revision(pod) > install->source.revision &&
	       !digest_equal(&install->excused, &pod->live.version.manifest);
}

/* Asks the server, so it runs with no lock held. Under the lock, the answer counts only for the same
 * manifest. */
static int check_live_revision(struct install *install, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	const char *pod = install->source.pod;

	if (disk_read(install->layout, pod, &disk, err) < 0)
		return -1;
	if (!is_superseded_by(install, &disk.pod))
		return 0;

	int64_t live = history_cluster_revision(&disk.pod);
	int unknown = fetch_is_revision_unknown(install->session, pod, live, err);
	if (unknown < 0)
		return -1;
	if (!unknown) {
		report_blame(install->session->report, NULL, pod);
		error_set(err, FAILURE_SUPERSEDED,
		          "revision %" PRId64 " of %s is live, and is newer than %" PRId64, live, pod,
		          install->source.revision);
		return fail_advising(
		        err, "To go back on purpose, use 'installer-guard rollback' or --allow-downgrade");
	}
	report_warning(install->session->report,
	               "revision %" PRId64 " of %s is live, but the cluster has no ConfigMap %s-%" PRId64
	               ": it must have been restored from a backup, so revision %" PRId64 " goes ahead",
	               live, pod, pod, live, install->source.revision);
	install->excused = disk.pod.live.version.manifest;
	return 0;
}

/* Passes new signs of activity to the guard, and returns whether there were any. */
static int note_last_writes(struct install *install, const struct store *store, struct error *err)
{
	AUTO(last_writes_clear) struct last_writes before = TAKE(install->last_writes);
	bool changed = false;

	if (inspect_last_writes(store, install->source.pod, install->source.revision, &install->last_writes,
	                        err) < 0)
		return -1;
	ARRAY_FOREACH (last_write, install->last_writes) {
		AUTO_FREE char *sign = xformat("%s changed", last_write->path);

		if (last_writes_contain(&before, last_write))
			continue;
		guard_note(&install->guard, before.count > 0 ? wall_now() : last_write->changed_at, sign);
		changed = true;
	}
	return changed;
}

static int observe_disk(void *context, struct error *err)
{
	struct install *install = context;
	AUTO(store_close) struct store store = {0};
	int changed =
	        store_open(install->layout, &store, err) < 0 ? -1 : note_last_writes(install, &store, err);

	return changed <= 0 ? changed : check_live_revision(install, err);
}

static int probe_disk(void *context, struct error *err)
{
	const struct install *install = context;
	AUTO(store_close) struct store store = {0};

	if (store_open(install->layout, &store, err) < 0 || hold_check(&store, install->source.pod, err) < 0)
		return -1;
	return install->session->dry_run ? 0 : store_probe_locks(install->layout, err);
}

static int fetch(struct install *install, bool with_certs, struct error *err)
{
	return install_is_plain(install)
	               ? 0
	               : fetch_bundle(install->session, &install->source, with_certs, &install->bundle, err);
}

static enum step await_peers(struct install *install, struct error *err)
{
	struct session *session = install->session;
	const struct manifest *manifest = &install->bundle.main;
	/* The pod that we replace may be the very thing that this revision mends. */
	AUTO_FREE char *replaced = manifest_mirror_name(manifest, session->node);
	struct health_wait wait = {.query = {.namespace = install->peer_namespace ?: manifest->namespace,
	                                     .labels = install->peers},
	                           .except_namespace = manifest->namespace,
	                           .except_name = replaced};
	AUTO(health_report_clear)
	struct health_report verdicts = {.rules = {.strict = true,
	                                           .ignore_finished = true,
	                                           .empty_passes = true,
	                                           .min_healthy = install->min_healthy}};

	if (!install->peers)
		return STEP_DONE;
	if (health_wait(session, &wait, &verdicts, err) < 0)
		return err->code == FAILURE_UNHEALTHY ? fail_within(err, "--require-healthy") : STEP_FAILED;
	if (verdicts.pods.count == 0)
		report_warning(session->report, "--require-healthy selects no other pod in namespace %s",
		               wait.query.namespace);
	return wait.waited ? STEP_START_OVER : STEP_DONE;
}

static int refuse_duplicates(const struct install *install, const struct strings *duplicates,
                             struct error *err)
{
	if (!install_is_plain(install) || duplicates->count == 0)
		return 0;
	error_set(err, FAILURE_GENERAL, "%s also defines the pod %s/%s, and the kubelet would run either",
	          duplicates->items[0], install->bundle.main.namespace, install->bundle.main.name);
	return fail_advising(err, "To replace that manifest, name it with --pod; if it is a copy, move it "
	                          "out of the directory");
}

/* Makes no API call, waits for nothing and logs nothing: a rollback may be waiting for the lock. */
static enum step commit_on_disk(struct install *install, struct strings *duplicates, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct store *store = &disk.store;
	bool dry_run = install->session->dry_run;

	if ((dry_run ? store_open : store_lock)(install->layout, store, err) < 0 ||
	    (!dry_run && hold_check(store, install->source.pod, err) < 0))
		return err->code == FAILURE_BLOCKED ? STEP_START_OVER : STEP_FAILED;
	if (snapshot_read(store, install->source.pod, &disk.pod, err) < 0 ||
	    note_last_writes(install, store, err) < 0)
		return STEP_FAILED;
	if (!dry_run && (is_superseded_by(install, &disk.pod) || !guard_is_settled(&install->guard))) {
		error_advise(error_set(err, FAILURE_BLOCKED, "another installer changed %s just before us",
		                       install->source.pod),
		             "Run again");
		return STEP_START_OVER;
	}
	if (inspect_duplicates(store, disk.pod.manifest_name, &install->bundle.main, duplicates, err) < 0 ||
	    refuse_duplicates(install, duplicates, err) < 0)
		return STEP_FAILED;
	buffer_append(&install->replaced_text, disk.pod.live.text.data, disk.pod.live.text.size);
	install->commit.dry_run = dry_run;
	if (install_is_plain(install))
		return commit_plain(store, &disk.pod, &install->bundle, &install->commit, err) < 0
		               ? STEP_FAILED
		               : STEP_DONE;
	return commit_revision(store, &disk.pod, install->source.revision, &install->bundle,
	                       install->cert_dir, &install->commit, err) < 0
	               ? STEP_FAILED
	               : STEP_DONE;
}

static enum step commit(struct install *install, struct error *err)
{
	AUTO(strings_clear) struct strings duplicates = {0};
	struct session *session = install->session;
	enum step step = signals_check(err) < 0 ? STEP_FAILED : commit_on_disk(install, &duplicates, err);

	if (step == STEP_DONE)
		disk_report_duplicates(session, &duplicates);
	if (step != STEP_START_OVER)
		return step;

	struct error obstacle = *err;
	if (check_live_revision(install, err) < 0 ||
	    session_sleep(session, monotonic_now() + jitter(CONTENTION_PAUSE), err) < 0)
		return STEP_FAILED;
	*err = obstacle;
	return monotonic_now() < session->deadline ? STEP_START_OVER : STEP_FAILED;
}

/* From a look that was clear just now. */
static enum step attempt(struct install *install, struct error *err)
{
	struct session *session = install->session;
	msec_t looked_at = monotonic_now();

	guard_report_clear(&install->guard);
	if (fetch(install, true, err) < 0)
		return STEP_FAILED;

	enum step step = await_peers(install, err);
	if (step != STEP_DONE)
		return step;
	if (install->wait_ready && confirm_prepare(session, &install->bundle.main, &install->commit, err) < 0)
		return STEP_FAILED;

	bool stale = monotonic_now() - looked_at > LOOK_LIFETIME || install->guard.watch.changed;
	int clear = stale ? guard_look(&install->guard, err) : 1;
	if (clear <= 0)
		return clear < 0 ? STEP_FAILED : STEP_START_OVER;

	bool had_outage = session->client && session->client->last_failure >= looked_at;
	return had_outage && monotonic_now() - looked_at > CERT_LIFETIME ? STEP_START_OVER
	                                                                 : commit(install, err);
}

/* Waits for nothing, and shows the changes even if the real run would have to wait. */
static int rehearse(struct install *install, struct error *err)
{
	struct guard *guard = &install->guard;
	struct error obstacle = {0};

	guard->rules.settle = guard->rules.min_wait = 0;
	install->session->deadline = install->session->timeout = 0;

	int clear = guard_look(guard, err);
	if (clear < 0 || fetch(install, true, err) < 0 || commit(install, err) != STEP_DONE)
		return -1;
	if (!clear)
		obstacle = guard->obstacle;
	else if (await_peers(install, &obstacle) != STEP_FAILED)
		return 0;
	*err = obstacle;
	return -1;
}

int install_commit(struct install *install, struct error *err)
{
	struct guard *guard = &install->guard;

	guard->host = (struct guard_host){.observe = observe_disk, .probe = probe_disk, .context = install};
	if (install->session->dry_run)
		return rehearse(install, err);
	for (int clear = guard_look(guard, err); clear >= 0; clear = 0) {
		/* A revision never changes, so it can be fetched, and found invalid, before the wait. */
		if (!clear && (fetch(install, false, err) < 0 || guard_wait(guard, err) < 0))
			return -1;

		enum step step = attempt(install, err);
		if (step != STEP_START_OVER)
			return step == STEP_DONE ? 0 : -1;
	}
	return -1;
}
