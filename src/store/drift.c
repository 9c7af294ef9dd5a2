#include "guard/store/inspect.h"

#include "guard/model/bundle.h"

enum {
	OBJECT_DEPTH = 1,
	KEY_DEPTH = 2
};

void findings_add(struct findings *findings, const char *dir, const char *name, const char *problem,
                  bool harmful)
{
	ARRAY_APPEND(*findings, (struct finding){xformat("%s/%s", dir, name), xstrdup(problem), harmful});
}

const struct finding *findings_first_harmful(const struct findings *findings)
{
	ARRAY_FOREACH (finding, *findings)
		if (finding->harmful)
			return finding;
	return NULL;
}

void findings_clear(struct findings *findings)
{
	ARRAY_FOREACH (finding, *findings) {
		free(finding->path);
		free(finding->problem);
	}
	ARRAY_CLEAR(*findings);
}

static int add_checksums(const struct dir *dir, const char *prefix, int depth, struct checksums *checksums,
                         struct error *err);

static int add_checksum(const struct dir *dir, const char *prefix, const char *name, int depth,
                        struct checksums *checksums, struct error *err)
{
	AUTO(buffer_clear) struct buffer content = {0};
	AUTO(dir_close) struct dir child = {0};
	AUTO_FREE char *child_prefix = xformat("%s%s/", prefix, name);
	struct stat status;

	if (dir_stat(dir, name, &status, err) < 0)
		return -1;

	bool is_group = depth == 0 && IS_ONE_OF(name, "configmaps", "secrets");
	bool is_file =
	        S_ISREG(status.st_mode) && (depth == KEY_DEPTH || (depth == 0 && has_suffix(name, ".yaml")));
	bool is_object = S_ISDIR(status.st_mode) && depth == OBJECT_DEPTH;
	if (is_file && dir_read(dir, name, &content, NULL, err) < 0)
		return -1;
	if (is_file || is_object)
		ARRAY_APPEND(*checksums,
		             (struct checksum){xformat("%s%s", prefix, name), status.st_mode & ACCESSPERMS,
		                               is_file ? digest_of(&content) : (struct digest){""}});
	if (!is_object && !(is_group && S_ISDIR(status.st_mode)))
		return 0;
	if (dir_open_at(dir, name, DIR_IF_EXISTS, &child, err) < 0)
		return -1;
	return add_checksums(&child, child_prefix, depth + 1, checksums, err);
}

static int add_checksums(const struct dir *dir, const char *prefix, int depth, struct checksums *checksums,
                         struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names)
		if (add_checksum(dir, prefix, *name, depth, checksums, err) < 0)
			return -1;
	return 0;
}

int inspect_checksums(const struct store *store, const char *pod, int64_t revision,
                      struct checksums *checksums, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};

	return revision_open(store, pod, revision, &dir, err) < 0
	               ? -1
	               : add_checksums(&dir, "", 0, checksums, err);
}

static const struct checksum *find_checksum(const struct checksums *checksums, const char *path, size_t size)
{
	ARRAY_FOREACH (checksum, *checksums)
		if (strncmp(checksum->path, path, size) == 0 && !checksum->path[size])
			return checksum;
	return NULL;
}

static void compare_checksums(const struct checksums *recorded, const struct checksums *actual,
                              const char *dir, struct findings *findings)
{
	ARRAY_FOREACH (expected, *recorded) {
		const struct checksum *found = find_checksum(actual, expected->path, strlen(expected->path));

		if (!found || !streq(found->digest.hex, expected->digest.hex))
			findings_add(findings, dir, expected->path, found ? "changed" : "missing", true);
		else if (found->mode != expected->mode)
			findings_add(findings, dir, expected->path, "has another mode", false);
	}
	/* Objects that were not ours to write are not ours to judge. */
	ARRAY_FOREACH (found, *actual) {
		const char *slash = strrchr(found->path, '/');

		if (slash && find_checksum(recorded, found->path, (size_t)(slash - found->path)) &&
		    !find_checksum(recorded, found->path, strlen(found->path)))
			findings_add(findings, dir, found->path, "was added", false);
	}
}

static int inspect_stored_manifest(const struct store *store, const struct snapshot *pod, int64_t revision,
                                   const char *dir, struct findings *findings, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	int found = revision_read_manifest(store, pod, revision, &text, err);

	if (found == 0)
		findings_add(findings, dir, pod->manifest_name, "missing", true);
	if (found <= 0 ||
	    (manifest_parse(&text, &manifest, err) == 0 && manifest_validate(&manifest, NULL, err) == 0))
		return found < 0 ? -1 : 0;
	if (err->code != FAILURE_INPUT)
		return -1;
	findings_add(findings, dir, pod->manifest_name, error_prefix(err, "not a valid Pod")->message, true);
	return 0;
}

int inspect_revision(const struct store *store, const struct snapshot *pod, int64_t revision,
                     struct findings *findings, struct error *err)
{
	const struct recorded_revision *entry = record_find(&pod->record, revision);
	AUTO_FREE char *name = revision_dir_name(pod->name, revision);
	const char *parent = store->resources.path ?: store->layout->resource_dir;
	AUTO_FREE char *dir = xformat("%s/%s", parent, name);
	AUTO(checksums_clear) struct checksums actual = {0};
	size_t before = findings->count;

	if (!revisions_contain(&pod->on_disk, revision)) {
		findings_add(findings, parent, name, "missing", true);
		return 0;
	}
	if (entry) {
		if (inspect_checksums(store, pod->name, revision, &actual, err) < 0)
			return -1;
		compare_checksums(&entry->files, &actual, dir, findings);
	}
	return findings->count > before ? 0
	                                : inspect_stored_manifest(store, pod, revision, dir, findings, err);
}

/* After a rollback the secondary manifests are still a later revision's, so any revision's copy will do. */
static int is_any_revisions_copy(const struct store *store, const struct snapshot *pod, const char *name,
                                 const struct buffer *text, struct error *err)
{
	ARRAY_FOREACH (revision, pod->on_disk) {
		AUTO(dir_close) struct dir dir = {0};
		AUTO(buffer_clear) struct buffer copy = {0};

		if (revision_open(store, pod->name, *revision, &dir, err) < 0 ||
		    dir_read(&dir, name, &copy, NULL, err) < 0)
			return -1;
		if (copy.size > 0 && buffer_equal(&copy, text))
			return 1;
	}
	return 0;
}

/* A missing one is no drift: the startup monitor deletes its own. */
static int inspect_secondary_manifests(const struct store *store, const struct snapshot *pod,
                                       struct findings *findings, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings names = {0};

	if (!revisions_contain(&pod->on_disk, pod->live.version.revision))
		return 0;
	if (revision_open(store, pod->name, pod->live.version.revision, &dir, err) < 0 ||
	    dir_list(&dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		AUTO(buffer_clear) struct buffer text = {0};
		bool is_secondary = has_suffix(*name, "-pod.yaml") && !streq(*name, pod->manifest_name);
		int found = is_secondary ? dir_read(&store->manifests, *name, &text, NULL, err) : 0;
		int known = found > 0 ? is_any_revisions_copy(store, pod, *name, &text, err) : 1;

		if (found < 0 || known < 0)
			return -1;
		if (!known)
			findings_add(findings, store->manifests.path, *name, "edited", true);
	}
	return 0;
}

int inspect_drift(const struct store *store, const struct snapshot *pod, struct findings *findings,
                  struct error *err)
{
	const struct live_manifest *live = &pod->live;
	const char *dir = store->manifests.path ?: store->layout->manifest_dir;
	const struct version *last = &pod->record.last.version;
	bool has_history = pod->on_disk.count > 0 || version_is_set(last);
	int64_t revision = live->version.revision == NO_REVISION && version_is_set(last)
	                           ? last->revision
	                           : live->version.revision;

	if (live->problem) {
		AUTO_FREE char *problem = xformat("not a Pod: %s", live->problem);

		findings_add(findings, dir, pod->manifest_name, problem, true);
	} else if (has_history && (!live->exists || history_is_edited(pod))) {
		findings_add(findings, dir, pod->manifest_name, live->exists ? "edited" : "missing", true);
	} else if (live->activation && (live->status.st_mode & ACCESSPERMS) != PLAIN_FILE_MODE) {
		findings_add(findings, dir, pod->manifest_name, "has another mode", false);
	}
	if (!has_history || revision == NO_REVISION)
		return 0;
	return inspect_revision(store, pod, revision, findings, err) < 0
	               ? -1
	               : inspect_secondary_manifests(store, pod, findings, err);
}
