/* Stages a revision's directory and the certs, and records them. */
#include "guard/store/commit.h"

static const char *const groups[] = {"configmaps", "secrets"};

static int stage_objects(struct transaction *transaction, const char *parent,
                         const struct bundle_objects *objects, enum staging staging, struct error *err)
{
	for (size_t i = 0; i < LENGTH_OF(groups); i++) {
		struct place *place = transaction_place(transaction, parent, groups[i], staging, err);

		if (!place)
			return -1;
		/* An absent cert is left alone: the cert syncer owns it. */
		ARRAY_FOREACH (object, *objects)
			if (streq(object->group, groups[i]) &&
			    !(object->absent && staging == STAGE_IN_CERTS) &&
			    transaction_put_object(transaction, place, object, err) < 0)
				return -1;
	}
	return 0;
}

/* Left by other content that had this number, before the cluster was restored. */
static int remove_stale_manifests(struct transaction *transaction, struct place *place,
                                  const struct bundle_files *manifests, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&place->dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names)
		if (has_suffix(*name, "-pod.yaml") && !bundle_files_find(manifests, *name) &&
		    transaction_remove(transaction, place, *name, err) < 0)
			return -1;
	return 0;
}

/* An existing directory is mended in place: a running pod may have it mounted. */
static int stage_revision(struct transaction *transaction, int64_t revision,
                          const struct bundle_objects *objects, const struct bundle_files *manifests,
                          struct error *err)
{
	const char *resource_dir =
	        transaction->store->resources.path ?: transaction->store->layout->resource_dir;
	AUTO_FREE char *name = revision_dir_name(transaction->pod, revision);
	struct place *resources = transaction_place(transaction, resource_dir, NULL, STAGE_IN_RECORDS, err);
	struct place *place =
	        resources ? transaction_place(transaction, resource_dir, name, STAGE_IN_RECORDS, err) : NULL;

	if (!place)
		return -1;
	if (!place->dir.path)
		return transaction_put_tree(transaction, resources, name, objects, manifests, err);
	if (stage_objects(transaction, place->path, objects, STAGE_IN_RECORDS, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *manifests)
		if (transaction_put_file(transaction, place, file, false, err) < 0)
			return -1;
	return remove_stale_manifests(transaction, place, manifests, err);
}

static void add_checksums(struct checksums *checksums, const char *prefix, const struct bundle_files *files)
{
	ARRAY_FOREACH (file, *files)
		ARRAY_APPEND(*checksums, (struct checksum){xformat("%s%s", prefix, file->name), file->mode,
		                                           digest_of(&file->content)});
}

/* Takes the version, the source and the previous version from `entry`. */
static int store_revision(struct transaction *transaction, struct snapshot *pod,
                          struct recorded_revision entry, const struct bundle *bundle, struct error *err)
{
	const struct recorded_revision *old = record_find(&pod->record, entry.version.revision);
	struct bundle_files manifests = {0}; /* borrowed */

	ARRAY_FOREACH (file, bundle->secondary_manifests)
		ARRAY_APPEND(manifests, *file);
	ARRAY_APPEND(manifests, (struct bundle_file){pod->manifest_name, bundle->main_text, PLAIN_FILE_MODE});
	add_checksums(&entry.files, "", &manifests);
	ARRAY_FOREACH (object, bundle->objects) {
		AUTO_FREE char *prefix = xformat("%s/%s/", object->group, object->name);

		if (!object->absent)
			ARRAY_APPEND(entry.files,
			             (struct checksum){.path = xformat("%s/%s", object->group, object->name),
			                               .mode = DIRECTORY_MODE});
		add_checksums(&entry.files, prefix, &object->files);
	}
	bool is_rerun = old && version_equal(&old->version, &entry.version);
	entry.installed_at = is_rerun ? old->installed_at : wall_now();
	entry.confirmed_at = is_rerun ? old->confirmed_at : 0;
	record_put(&pod->record, &entry);
	if (!revisions_contain(&pod->on_disk, entry.version.revision))
		ARRAY_APPEND(pod->on_disk, entry.version.revision);

	int result = stage_revision(transaction, entry.version.revision, &bundle->objects, &manifests, err);
	free(manifests.items);
	return result;
}

/* What a rollback from the new revision should return to. */
static int find_previous(const struct store *store, struct snapshot *pod, int64_t revision,
                         struct version *previous, struct error *err)
{
	const struct recorded_revision *old = record_find(&pod->record, revision);
	int64_t live = pod->live.version.revision;

	if (live == NO_REVISION && version_is_set(&pod->record.last.version))
		live = pod->record.last.version.revision;
	if (live != revision)
		return commit_adopt(store, pod, live, previous, err);
	if (old)
		*previous = old->previous;
	return 0;
}

static int install(struct transaction *transaction, struct snapshot *pod, struct recorded_revision entry,
                   const struct bundle *bundle, const char *cert_dir, struct commit *commit,
                   struct error *err)
{
	const struct recorded_revision *old = record_find(&pod->record, entry.version.revision);
	const struct handover handover = {
	        .text = &bundle->main_text,
	        .manifest = &bundle->main,
	        .secondary_manifests = &bundle->secondary_manifests,
	        .returning = (old && version_equal(&old->version, &entry.version)) ||
	                     digest_equal(&pod->record.last.version.manifest, &entry.version.manifest)};

	commit->version = entry.version;
	if (!version_is_set(&entry.previous) &&
	    find_previous(transaction->store, pod, entry.version.revision, &entry.previous, err) < 0)
		return -1;
	if (store_revision(transaction, pod, entry, bundle, err) < 0 ||
	    (cert_dir && stage_objects(transaction, cert_dir, &bundle->certs, STAGE_IN_CERTS, err) < 0))
		return -1;
	return commit_activate(transaction, pod, &handover, commit, err);
}

int commit_revision(struct store *store, struct snapshot *pod, int64_t revision, const struct bundle *bundle,
                    const char *cert_dir, struct commit *commit, struct error *err)
{
	AUTO(transaction_clear)
	struct transaction transaction = {
	        .store = store, .pod = pod->name, .dry_run = commit->dry_run, .changes = &commit->changes};
	const struct recorded_revision entry = {.version = {revision, digest_of(&bundle->main_text)},
	                                        .source = SOURCE_OPERATOR};

	return transaction_begin(&transaction, err) < 0
	               ? -1
	               : install(&transaction, pod, entry, bundle, cert_dir, commit, err);
}

static int64_t highest_revision(const struct snapshot *pod)
{
	int64_t highest = later(pod->live.version.revision, 0);

	ARRAY_FOREACH (revision, pod->on_disk)
		highest = later(highest, *revision);
	return highest;
}

/* A manifest that no revision holds becomes one, so that a rollback can return to it. */
static int save_as_revision(struct transaction *transaction, struct snapshot *pod, struct version *saved,
                            struct commit *commit, struct error *err)
{
	struct recorded_revision entry = {.version = {highest_revision(pod) + 1, pod->live.version.manifest},
	                                  .source = SOURCE_FOUND};
	AUTO_FREE char *dir = revision_dir_name(pod->name, entry.version.revision);

	*saved = entry.version;
	commit->saved_path =
	        xformat("%s/%s/%s", transaction->store->layout->resource_dir, dir, pod->manifest_name);
	if (find_previous(transaction->store, pod, entry.version.revision, &entry.previous, err) < 0)
		return -1;
	return store_revision(transaction, pod, entry, &(struct bundle){.main_text = pod->live.text}, err);
}

/* Whether the revision is nothing but this manifest, as a rerun finds after a crash. */
static int holds_only(const struct store *store, const struct snapshot *pod, int64_t revision,
                      const struct buffer *text, struct error *err)
{
	AUTO(buffer_clear) struct buffer copy = {0};
	const struct recorded_revision *entry = record_find(&pod->record, revision);
	int found = revision_read_manifest(store, pod, revision, &copy, err);

	return found <= 0 ? found : buffer_equal(&copy, text) && (!entry || entry->source != SOURCE_OPERATOR);
}

int commit_plain(struct store *store, struct snapshot *pod, const struct bundle *bundle,
                 struct commit *commit, struct error *err)
{
	AUTO(transaction_clear)
	struct transaction transaction = {
	        .store = store, .pod = pod->name, .dry_run = commit->dry_run, .changes = &commit->changes};
	const struct live_manifest *live = &pod->live;
	struct recorded_revision entry = {.version = {live->version.revision, digest_of(&bundle->main_text)},
	                                  .source = SOURCE_MANIFEST};
	bool is_live = digest_equal(&live->version.manifest, &entry.version.manifest);

	if (transaction_begin(&transaction, err) < 0)
		return -1;
	if (is_live && !history_is_edited(pod)) {
		const struct recorded_revision *old = record_find(&pod->record, entry.version.revision);
		const struct handover handover = {.text = &bundle->main_text, .manifest = &bundle->main};

		/* The revision may hold an operator's objects, and their checksums must stay. */
		commit->version = live->version;
		if (!old || old->source != SOURCE_MANIFEST)
			return commit_activate(&transaction, pod, &handover, commit, err);
		return install(&transaction, pod, entry, bundle, NULL, commit, err);
	}
	if (live->exists && !live->problem && !live->stored && !is_live &&
	    save_as_revision(&transaction, pod, &entry.previous, commit, err) < 0)
		return -1;

	int reusable = commit->saved_path
	                       ? 0
	                       : holds_only(store, pod, highest_revision(pod), &bundle->main_text, err);
	entry.version.revision = highest_revision(pod) + !reusable;
	return reusable < 0 ? -1 : install(&transaction, pod, entry, bundle, NULL, commit, err);
}
