/* Tells a rerun, or a repair, from other content under the same number. */
#include "guard/policy/change/rerun.h"

#include "guard/model/go_manifest.h"
#include "guard/policy/history.h"

static const char *files_annotation(const struct manifest *manifest)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");

	return value_text(value_get(metadata, "annotations"), FILES_ANNOTATION);
}

/* It does not depend on the order of the flags. */
static struct digest digest_of_objects(const struct bundle *bundle)
{
	AUTO(strings_clear) struct strings lines = {0};
	AUTO(buffer_clear) struct buffer text = {0};

	ARRAY_FOREACH (object, bundle->objects)
		ARRAY_FOREACH (file, object->files)
			ARRAY_APPEND(lines, xformat("%s/%s/%s %s", object->group, object->name, file->name,
			                            digest_of(&file->content).hex));
	strings_sort(&lines);
	strings_join(&lines, "\n", &text);
	return digest_of(&text);
}

static bool object_differs(const struct bundle_object *object, const struct checksums *known)
{
	AUTO_FREE char *prefix = xformat("%s/%s/", object->group, object->name);
	size_t required = 0, found = 0;

	ARRAY_FOREACH (checksum, *known) {
		const char *name = after_prefix(checksum->path, prefix);

		if (!name)
			continue;

		const struct bundle_file *file = bundle_files_find(&object->files, name);
		if (!file || !streq(digest_of(&file->content).hex, checksum->digest.hex))
			return true;
		found += !file->is_binary_data;
	}
	/* The Go installer does not write binaryData, so its absence is no sign of other content. */
	ARRAY_FOREACH (file, object->files)
		required += !file->is_binary_data;
	return found != required;
}

static bool objects_differ(const struct bundle *bundle, const struct checksums *known)
{
	ARRAY_FOREACH (object, bundle->objects)
		if (object_differs(object, known))
			return true;
	return false;
}

static bool has_other_files(const struct snapshot *snapshot, int64_t revision, const struct bundle *bundle)
{
	const struct examined_revision *stored = snapshot_find_examined(snapshot, revision);
	const struct recorded_revision *entry = record_find(&snapshot->record, revision);
	bool is_recorded = entry && entry->files.count > 0;

	/* If the files are those that we recorded, whatever differs on disk is damage, and is only repaired.
	 */
	if (is_recorded && !objects_differ(bundle, &entry->files))
		return false;
	if (!stored || stored->unreadable)
		return is_recorded;
	return objects_differ(bundle, &stored->files);
}

/* An install has put the annotation in the revision's directory, and was stopped before it went live. */
static bool restart_is_owed(const struct snapshot *snapshot, int64_t revision, const struct bundle *bundle)
{
	const struct examined_revision *stored = snapshot_find_examined(snapshot, revision);
	const char *promised = stored ? files_annotation(&stored->manifest) : NULL;

	return promised && !streq(promised, files_annotation(&snapshot->live.manifest)) &&
	       streq(promised, digest_of_objects(bundle).hex);
}

enum rerun rerun_judge(const struct snapshot *snapshot, int64_t revision, const struct bundle *bundle)
{
	const struct live_manifest *live = &snapshot->live;

	if (history_fallback(snapshot))
		return RERUN_NONE;
	if (!go_manifest_is_made_from(&live->manifest, &bundle->published) &&
	    !manifest_same_pod(&live->manifest, &bundle->published))
		return RERUN_NONE;
	if (has_other_files(snapshot, revision, bundle) || restart_is_owed(snapshot, revision, bundle))
		return RERUN_OTHER_FILES;
	if (history_is_edited(snapshot) || !go_manifest_is_made_from(&live->manifest, &bundle->published))
		return RERUN_NONE;
	return RERUN_SAME;
}

static int choose_secondary_text(const struct bundle_file *stored, struct bundle_file *file,
                                 struct error *err)
{
	AUTO(manifest_clear) struct manifest wanted = {0}, found = {0};

	if (manifest_parse(&file->content, &wanted, err) < 0)
		return -1;
	buffer_clear(&file->content);
	if (stored && manifest_parse(&stored->content, &found, &(struct error){0}) == 0 &&
	    go_manifest_is_made_from(&found, &wanted))
		buffer_append(&file->content, stored->content.data, stored->content.size);
	else
		go_manifest_write(&wanted, NULL, &file->content);
	return 0;
}

/* The bytes that we made live, if an edit has replaced them and the revision's directory still has them. */
static const struct buffer *text_to_restore(const struct snapshot *snapshot, int64_t revision,
                                            const struct bundle *bundle)
{
	const struct examined_revision *stored = snapshot_find_examined(snapshot, revision);

	if (stored && history_is_edited(snapshot) &&
	    version_equal(&stored->version, &snapshot->record.last.version) &&
	    go_manifest_is_made_from(&stored->manifest, &bundle->published))
		return &stored->text;
	return NULL;
}

int rerun_choose_texts(const struct snapshot *snapshot, int64_t revision, const struct bundle_files *stored,
                       struct bundle *bundle, struct error *err)
{
	if (!bundle->published.name)
		bundle->published = TAKE(bundle->main);

	enum rerun rerun = rerun_judge(snapshot, revision, bundle);
	const struct buffer *kept = text_to_restore(snapshot, revision, bundle);

	if (rerun == RERUN_SAME)
		kept = &snapshot->live.text;

	ARRAY_FOREACH (file, bundle->secondary_manifests)
		if (choose_secondary_text(kept ? bundle_files_find(stored, file->name) : NULL, file, err) < 0)
			return -1;

	buffer_clear(&bundle->main_text);
	bundle->restarts_for_files = rerun == RERUN_OTHER_FILES;
	if (bundle->restarts_for_files)
		go_manifest_write(&bundle->published, digest_of_objects(bundle).hex, &bundle->main_text);
	else if (kept)
		buffer_append(&bundle->main_text, kept->data, kept->size);
	else
		go_manifest_write(&bundle->published, NULL, &bundle->main_text);

	manifest_clear(&bundle->main);
	if (manifest_parse(&bundle->main_text, &bundle->main, err) < 0)
		return -1;
	bundle->main.name = bundle->published.name;
	bundle->main.namespace = bundle->published.namespace;
	return 0;
}
