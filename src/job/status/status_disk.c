/* The first step of `status`: what the disk says of each static pod. */
#include "status_disk.h"

#include "guard/job/change/validate.h"
#include "guard/job/disk.h"
#include "guard/job/life/kubeadm.h"
#include "guard/node/steering.h"
#include "guard/store/history_file.h"
#include "guard/store/manifest_index.h"
#include "guard/store/removal_file.h"
#include "guard/store/trial_file.h"

/* What is read once, for all pods. */
struct node_disk {
	struct store store;
	struct manifest_index manifests;
	struct found_trials trials;
};

static void node_disk_clear(struct node_disk *disk)
{
	found_trials_clear(&disk->trials);
	manifest_index_clear(&disk->manifests);
	store_close(&disk->store);
}

/* With its manifest gone or broken, a pod may still run: from a copy, or until the kubelet notices. */
static const struct manifest *find_identity(const struct pod_status *pod)
{
	const struct examined_revision *target = snapshot_find_examined(&pod->snapshot, pod->rollback_target);

	if (pod->snapshot.live.manifest.name)
		return &pod->snapshot.live.manifest;
	if (target && target->manifest.name)
		return &target->manifest;
	return NULL;
}

static void find_trial(const struct found_trials *trials, struct pod_status *pod)
{
	ARRAY_FOREACH (found, *trials) {
		if (!streq(found->trial.pod, pod->snapshot.name))
			continue;
		/* A trial of a manifest that is no longer live is void. */
		if (!digest_equal(&found->trial.manifest, &pod->snapshot.live.version.manifest))
			continue;
		pod->trial = found->abandoned ? TRIAL_STANDING_ABANDONED : TRIAL_STANDING_OPEN;
		pod->trial_started_at = found->trial.started_at;
	}
}

/* The advice on an edit depends on what it was made to. */
static int examine_edited(const struct store *store, struct snapshot *snapshot, struct error *err)
{
	int64_t installed = history_edited_from(snapshot);

	if (!history_is_edited(snapshot) || snapshot_find_examined(snapshot, installed))
		return 0;
	return revision_examine(store, snapshot, installed, err);
}

/* A rollback would pass over the restart, and undo an earlier change that has been seen to work since. */
static bool was_only_restarted(const struct store *store, const struct snapshot *snapshot)
{
	AUTO(history_file_clear) struct history_file history = {0};

	if (!history_is_confirmed(snapshot) ||
	    history_file_read(store, snapshot->name, &history, &(struct error){0}) < 0 ||
	    history.entries.count == 0)
		return false;

	const struct history_entry *last = &history.entries.items[history.entries.count - 1];
	return !last->is_rollback && streq(last->author.cause, "restart") &&
	       version_equal(&last->version, &snapshot->live.version);
}

static int read_pod(const struct node_disk *disk, const char *name, const char *node, struct pod_status *pod,
                    struct error *err)
{
	const struct store *store = &disk->store;
	const struct snapshot *snapshot = &pod->snapshot;

	if (snapshot_read(store, name, &pod->snapshot, err) < 0)
		return -1;
	pod->last_good = history_last_good(snapshot);
	pod->rollback_target = history_rollback_target(snapshot).revision;
	pod->identity = find_identity(pod);
	if (pod->identity) {
		pod->component = component_of(pod->identity);
		manifest_index_duplicates(&disk->manifests, snapshot->live_name, pod->identity,
		                          &pod->duplicates);
	}

	if (snapshot->live.manifest.name)
		pod->dropped = validate_why_dropped(&snapshot->live.manifest, node);
	find_trial(&disk->trials, pod);
	pod->was_only_restarted = was_only_restarted(store, snapshot);
	if (snapshot->record.last.rollback)
		pod->rolled_back_at = snapshot->record.last.cutover.at;
	if (examine_edited(store, &pod->snapshot, err) < 0)
		return -1;
	pod->removal = removal_file_read(store, snapshot);
	kubeadm_find_lost(store, snapshot, &pod->lost);
	if (hold_read(store, name, &pod->hold, err) < 0)
		return -1;
	if (inspect_drift(store, snapshot, &pod->drift, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, snapshot->on_disk) {
		AUTO(findings_clear) struct findings findings = {0};

		if (inspect_revision(store, snapshot, *revision, &findings, err) < 0)
			return -1;
		if (findings_first_harmful(&findings))
			ARRAY_APPEND(pod->damaged, *revision);
	}
	return 0;
}

/* Going by the file's name, as kubeadm and OpenShift choose it, spares reading every manifest's history. */
static bool may_be_needed_by_others(const char *name)
{
	return program_needs(PROGRAM_SCHEDULER, program_of_name(name));
}

static bool is_removed(const struct store *store, const char *pod)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};

	if (store_has_live_manifest(store, pod) ||
	    snapshot_read(store, pod, &snapshot, &(struct error){0}) < 0)
		return false;

	const struct removal removal = removal_file_read(store, &snapshot);
	return removal.stands && !removal.is_stop;
}

static void find_other_manifests(const struct manifest_index *manifests, struct node_status *status)
{
	ARRAY_FOREACH (file, manifests->files) {
		bool is_shown = false;

		if (has_suffix(file->file, ".yaml"))
			continue;
		ARRAY_FOREACH (pod, status->pods)
			if (streq((*pod)->snapshot.live_name, file->file) ||
			    strings_contain(&(*pod)->duplicates, file->path))
				is_shown = true;
		if (!is_shown)
			strings_add(&status->other_manifests, file->path);
	}
}

static void find_handover(const struct store *store, struct node_status *status)
{
	AUTO(stored_handover_clear) struct stored_handover handover = {0};
	struct error problem = {0};

	if (handover_file_read(store, &handover, &problem) == LOOKUP_FAILED) {
		strings_add(&status->unreadable_trials, problem.message);
		return;
	}
	ARRAY_FOREACH (pod, status->pods) {
		if (!handover.pod || !streq(handover.pod, (*pod)->snapshot.name))
			continue;
		(*pod)->stand_in_serves = steering_find(handover.port) > 0;
		(*pod)->handover = TAKE(handover);
	}
}

int status_read_disk(const struct status_request *request, const char *node, struct node_status *status,
                     struct error *err)
{
	AUTO(node_disk_clear) struct node_disk disk = {0};

	if (request->pod && disk_check_known(request->layout, request->pod, err) < 0)
		return -1;
	if (store_open(request->layout, &disk.store, err) < 0)
		return -1;
	if (store_keep_listing(&disk.store, err) < 0)
		return -1;
	if (inspect_static_pods(&disk.store, &status->names, err) < 0)
		return -1;
	if (manifest_index_read(&disk.store, &disk.manifests, err) < 0)
		return -1;
	if (trial_files_find(&disk.store, NULL, &disk.trials, err) < 0)
		return -1;

	status->has_manifest_dir = disk.store.manifests.path != NULL;
	ARRAY_FOREACH (found, disk.trials)
		if (found->unreadable.code)
			strings_add(&status->unreadable_trials, found->unreadable.message);
	if (request->pod)
		strings_add_once(&status->names, request->pod);

	ARRAY_FOREACH (name, status->names) {
		bool is_hidden = request->pod && !streq(*name, request->pod);

		if (is_hidden && !may_be_needed_by_others(*name))
			continue;
		/* A pod that we removed is shown only to someone who asks for it. */
		if (!streq(*name, request->pod) && is_removed(&disk.store, *name))
			continue;

		struct pod_status *pod = xcalloc(1, sizeof *pod);
		pod->is_hidden = is_hidden;
		pod->last_good = NO_REVISION;
		pod->rollback_target = NO_REVISION;
		ARRAY_APPEND(status->pods, pod);
		if (read_pod(&disk, *name, node, pod, err) < 0 && error_keep(err, &pod->unreadable) < 0)
			return -1;
	}
	find_handover(&disk.store, status);
	if (!request->pod)
		find_other_manifests(&disk.manifests, status);
	return 0;
}
