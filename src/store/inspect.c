/* Which static pods a node has, and how each differs from what was installed. */
#include "guard/store/inspect.h"

#include "guard/model/bundle.h"
#include "guard/model/rehearsal.h"
#include "guard/store/hold.h"
#include "guard/store/manifest_index.h"
#include "guard/store/records.h"
#include "guard/store/removal_file.h"
#include "guard/store/side_files.h"

/* After a rollback the secondary manifests are still a later revision's, so any revision's copy will do. */
static bool is_any_revisions_copy(const struct store *store, const struct snapshot *snapshot,
                                  const char *name, const struct buffer *text)
{
	ARRAY_FOREACH (revision, snapshot->on_disk) {
		AUTO(dir_close) struct dir dir = {0};
		AUTO(buffer_clear) struct buffer copy = {0};
		struct error ignored;

		if (revision_open(store, snapshot->name, *revision, &dir, &ignored) < 0)
			continue;
		if (dir_read(&dir, name, &copy, NULL, &ignored) != LOOKUP_FOUND)
			continue;
		if (copy.size > 0 && buffer_equal(&copy, text))
			return true;
	}
	return false;
}

static int inspect_secondary_manifests(const struct store *store, const struct snapshot *snapshot,
                                       struct findings *findings, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings names = {0};

	if (!revisions_contain(&snapshot->on_disk, snapshot->live.version.revision))
		return 0;
	if (revision_open(store, snapshot->name, snapshot->live.version.revision, &dir, err) < 0)
		return -1;
	if (dir_list(&dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		AUTO(buffer_clear) struct buffer text = {0};

		if (!has_suffix(*name, "-pod.yaml") || streq(*name, snapshot->manifest_name))
			continue;

		/* A missing one is no drift: the startup monitor deletes its own. */
		enum lookup lookup = dir_read(&store->manifests, *name, &text, NULL, err);
		if (lookup == LOOKUP_FAILED)
			return -1;
		if (lookup == LOOKUP_FOUND && !is_any_revisions_copy(store, snapshot, *name, &text))
			findings_add(findings, store->manifests.path, *name, "edited", true);
	}
	return 0;
}

int inspect_drift(const struct store *store, const struct snapshot *snapshot, struct findings *findings,
                  struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	const char *dir = text_or(store->manifests.path, store->layout->manifest_dir);
	const char *name = snapshot->live_name;
	AUTO_FREE char *link_target = dir_link_target(&store->manifests, name);

	if (removal_file_stands(store, snapshot))
		return 0;
	if (live->problem) {
		AUTO_FREE char *problem = xformat("not a Pod: %s", live->problem);

		findings_add(findings, dir, name, problem, true);
	}
	/* A manifest that no installer has ever written has nothing to differ from. */
	if (snapshot->on_disk.count == 0 && !version_is_set(&snapshot->record.last.version))
		return 0;
	/* A package takes its baseline unasked, and so must not raise an alarm over the next edit. */
	if (live->exists && history_is_baseline(snapshot))
		return 0;

	if (!live->exists)
		findings_add(findings, dir, name, "missing", true);
	else if (!live->problem && history_is_edited(snapshot))
		findings_add(findings, dir, name, "edited", true);
	else if (live->activation && !link_target && (live->status.st_mode & ACCESSPERMS) != PLAIN_FILE_MODE)
		findings_add(findings, dir, name, "has another mode", false);

	int64_t installed = history_edited_from(snapshot);
	if (installed == NO_REVISION)
		return 0;
	if (inspect_revision(store, snapshot, installed, findings, err) < 0)
		return -1;
	if (inspect_secondary_manifests(store, snapshot, findings, err) < 0)
		return -1;
	side_files_inspect(store, snapshot->name, installed, findings);
	return 0;
}

int inspect_duplicates(const struct store *store, const char *own_name, const struct manifest *manifest,
                       struct strings *paths, struct error *err)
{
	AUTO(manifest_index_clear) struct manifest_index index = {0};

	if (manifest_index_read(store, &index, err) < 0)
		return -1;
	manifest_index_duplicates(&index, own_name, manifest, paths);
	return 0;
}

static int add_stems(const struct dir *dir, const char *suffix, struct strings *pods, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		if (!has_suffix(*name, suffix) || is_rehearsal_file(*name))
			continue;
		(*name)[strlen(*name) - strlen(suffix)] = '\0';
		if (is_static_pod_name(*name))
			strings_add(pods, *name);
	}
	return 0;
}

/* A pod whose manifest is gone is known by a directory <pod>-<N> that holds <pod>.yaml. */
static int add_revision_owners(const struct store *store, struct strings *pods, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (store_list_resources(store, "", &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		const char *dash = strrchr(*name, '-');
		struct stat status;

		if (!dash)
			continue;

		AUTO_FREE char *pod = xformat("%.*s", (int)(dash - *name), *name);
		AUTO_FREE char *manifest = xformat("%s/%s.yaml", *name, pod);
		if (!is_static_pod_name(pod) || revision_of_dir(pod, *name) == NO_REVISION)
			continue;
		if (dir_stat(&store->resources, manifest, &status, &(struct error){0}) == LOOKUP_FOUND)
			strings_add(pods, pod);
	}
	return 0;
}

int inspect_static_pods(const struct store *store, struct strings *names, struct error *err)
{
	AUTO(strings_clear) struct strings found = {0};

	for (const char *const *ending = manifest_endings; *ending; ending++)
		if (add_stems(&store->manifests, *ending, &found, err) < 0)
			return -1;
	if (add_stems(&store->records, RECORD_SUFFIX, &found, err) < 0)
		return -1;
	if (add_stems(&store->records, HOLD_SUFFIX, &found, err) < 0)
		return -1;
	if (add_revision_owners(store, &found, err) < 0)
		return -1;

	strings_sort(&found);
	for (size_t i = 0; i < found.count; i++)
		if (i == 0 || !streq(found.items[i], found.items[i - 1]))
			strings_add(names, found.items[i]);
	return 0;
}
