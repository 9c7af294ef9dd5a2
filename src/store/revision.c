/* Reads one revision's directory. Only what an installer writes counts: a stray file is never opened. */
#include "guard/store/revision.h"

#include "guard/lint/admission.h"

void findings_add(struct findings *findings, const char *dir, const char *name, const char *problem,
                  bool harmful)
{
	ARRAY_APPEND(*findings, (struct finding){.path = xformat("%s/%s", dir, name),
	                                         .problem = xstrdup(problem),
	                                         .harmful = harmful});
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

int revision_open(const struct store *store, const char *pod, int64_t revision, struct dir *dir,
                  struct error *err)
{
	AUTO_FREE char *name = revision_dir_name(pod, revision);

	return dir_open_at(&store->resources, name, DIR_IF_EXISTS, dir, err);
}

enum lookup revision_read_manifest(const struct store *store, const struct snapshot *snapshot,
                                   int64_t revision, struct buffer *text, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	struct stat status;

	if (!revisions_contain(&snapshot->on_disk, revision))
		return LOOKUP_ABSENT;
	if (revision_open(store, snapshot->name, revision, &dir, err) < 0)
		return LOOKUP_FAILED;
	if (dir_stat(&dir, snapshot->manifest_name, &status, err) == LOOKUP_FAILED)
		return LOOKUP_FAILED;
	if (!dir_can_read(&status))
		return LOOKUP_ABSENT;
	return dir_read(&dir, snapshot->manifest_name, text, NULL, err);
}

void revision_read_copies(const struct store *store, const char *pod, int64_t revision,
                          const struct bundle_files *wanted, struct bundle_files *copies)
{
	AUTO(dir_close) struct dir dir = {0};
	struct error ignored;

	if (revision_open(store, pod, revision, &dir, &ignored) < 0)
		return;
	ARRAY_FOREACH (file, *wanted) {
		AUTO(buffer_clear) struct buffer text = {0};

		if (dir_read(&dir, file->name, &text, NULL, &ignored) == LOOKUP_FOUND)
			ARRAY_APPEND(*copies, (struct bundle_file){.name = xstrdup(file->name),
			                                           .content = TAKE(text)});
	}
}

/* A walk over a revision's directory. */
struct walk {
	const struct snapshot *snapshot;
	/* What an installer could have written. */
	struct checksums *files;
	/* The paths of other files within an object's directory. */
	struct strings strays;
};

static bool is_manifest_name(const struct snapshot *snapshot, const char *name)
{
	return streq(name, snapshot->manifest_name) || has_suffix(name, "-pod.yaml");
}

static int add_file(struct walk *walk, const struct dir *dir, const char *prefix, const char *name,
                    struct error *err)
{
	AUTO(buffer_clear) struct buffer content = {0};
	struct stat status;

	if (dir_stat(dir, name, &status, err) == LOOKUP_FAILED)
		return -1;
	if (!S_ISREG(status.st_mode))
		return 0;
	if (!dir_can_read(&status) || !is_file_key(name)) {
		ARRAY_APPEND(walk->strays, xformat("%s%s", prefix, name));
		return 0;
	}
	if (dir_read(dir, name, &content, NULL, err) == LOOKUP_FAILED)
		return -1;
	ARRAY_APPEND(*walk->files, (struct checksum){.path = xformat("%s%s", prefix, name),
	                                             .mode = status.st_mode & ACCESSPERMS,
	                                             .digest = digest_of(&content)});
	return 0;
}

/* Anything but a directory has no entries. */
static int enter(const struct dir *parent, const char *name, struct dir *dir, struct stat *status,
                 struct strings *entries, struct error *err)
{
	if (dir_stat(parent, name, status, err) == LOOKUP_FAILED)
		return -1;
	if (!S_ISDIR(status->st_mode))
		return 0;
	if (dir_open_at(parent, name, DIR_IF_EXISTS, dir, err) < 0)
		return -1;
	return dir_list(dir, entries, err);
}

static int add_group(struct walk *walk, const struct dir *revision, const char *group, struct error *err)
{
	AUTO(dir_close) struct dir group_dir = {0};
	AUTO(strings_clear) struct strings objects = {0};
	struct stat status;

	if (enter(revision, group, &group_dir, &status, &objects, err) < 0)
		return -1;
	ARRAY_FOREACH (object, objects) {
		AUTO(dir_close) struct dir dir = {0};
		AUTO(strings_clear) struct strings keys = {0};
		AUTO_FREE char *prefix = xformat("%s/%s/", group, *object);

		if (!is_file_key(*object))
			continue;
		if (enter(&group_dir, *object, &dir, &status, &keys, err) < 0)
			return -1;
		if (dir.path)
			ARRAY_APPEND(*walk->files, (struct checksum){.path = xformat("%s/%s", group, *object),
			                                             .mode = status.st_mode & ACCESSPERMS});
		ARRAY_FOREACH (key, keys)
			if (add_file(walk, &dir, prefix, *key, err) < 0)
				return -1;
	}
	return 0;
}

static int walk_revision(struct walk *walk, const struct store *store, int64_t revision, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings names = {0};

	if (revision_open(store, walk->snapshot->name, revision, &dir, err) < 0)
		return -1;
	if (dir_list(&dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		if (IS_ONE_OF(*name, "configmaps", "secrets") && add_group(walk, &dir, *name, err) < 0)
			return -1;
		if (is_manifest_name(walk->snapshot, *name) && add_file(walk, &dir, "", *name, err) < 0)
			return -1;
	}
	return 0;
}

static const struct checksum *find_checksum(const struct checksums *checksums, const char *path)
{
	ARRAY_FOREACH (checksum, *checksums)
		if (streq(checksum->path, path))
			return checksum;
	return NULL;
}

/* Objects that were not ours to write are not ours to judge. */
static bool was_added(const struct checksums *recorded, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash || find_checksum(recorded, path))
		return false;

	AUTO_FREE char *object = xformat("%.*s", (int)(slash - path), path);
	return find_checksum(recorded, object) != NULL;
}

static void compare_checksums(const struct walk *walk, const struct checksums *recorded, const char *dir,
                              struct findings *findings)
{
	ARRAY_FOREACH (expected, *recorded) {
		const struct checksum *found = find_checksum(walk->files, expected->path);

		/* The first release also recorded any stray YAML file that it found beside the manifests. */
		if (!strchr(expected->path, '/') && !is_manifest_name(walk->snapshot, expected->path))
			continue;
		if (!found && !strings_contain(&walk->strays, expected->path))
			findings_add(findings, dir, expected->path, "missing", true);
		else if (!found || !streq(found->digest.hex, expected->digest.hex))
			findings_add(findings, dir, expected->path, "changed", true);
		else if (found->mode != expected->mode)
			findings_add(findings, dir, expected->path, "has another mode", false);
	}
	ARRAY_FOREACH (found, *walk->files)
		if (was_added(recorded, found->path))
			findings_add(findings, dir, found->path, "was added", false);
	ARRAY_FOREACH (stray, walk->strays)
		if (was_added(recorded, *stray))
			findings_add(findings, dir, *stray, "was added", false);
}

/* Fills in the manifest and the checksums of `examined`, and appends what is wrong. */
static int examine(const struct store *store, const struct snapshot *snapshot,
                   struct examined_revision *examined, struct findings *findings, struct error *err)
{
	int64_t revision = examined->version.revision;
	const struct recorded_revision *entry = record_find(&snapshot->record, revision);
	const char *parent = text_or(store->resources.path, store->layout->resource_dir);
	AUTO_FREE char *name = revision_dir_name(snapshot->name, revision);
	AUTO_FREE char *dir = xformat("%s/%s", parent, name);

	if (!revisions_contain(&snapshot->on_disk, revision)) {
		findings_add(findings, parent, name, "missing", true);
		return 0;
	}

	struct walk walk = {.snapshot = snapshot, .files = &examined->files};
	int result = walk_revision(&walk, store, revision, err);
	size_t before = findings->count;
	if (result == 0 && entry)
		compare_checksums(&walk, &entry->files, dir, findings);
	strings_clear(&walk.strays);
	if (result < 0)
		return -1;

	enum lookup lookup = revision_read_manifest(store, snapshot, revision, &examined->text, err);
	if (lookup == LOOKUP_FAILED)
		return -1;

	AUTO_FREE char *problem = NULL;
	if (lookup == LOOKUP_ABSENT) {
		problem = xstrdup("missing");
	} else {
		examined->version.manifest = digest_of(&examined->text);
		if (manifest_parse(&examined->text, &examined->manifest, err) < 0 ||
		    manifest_validate(&examined->manifest, err) < 0) {
			if (err->code != FAILURE_INPUT)
				return -1;
			problem = xformat("not a valid Pod: %s", err->message);
		} else if (entry && !version_equal(&entry->version, &examined->version)) {
			problem = xstrdup("changed");
		}
	}

	/* The checksums may have told of the manifest already. */
	AUTO_FREE char *path = xformat("%s/%s", dir, snapshot->manifest_name);
	for (size_t i = before; i < findings->count; i++)
		if (findings->items[i].harmful && streq(findings->items[i].path, path))
			return 0;
	if (problem)
		findings_add(findings, dir, snapshot->manifest_name, problem, true);
	return 0;
}

int inspect_revision(const struct store *store, const struct snapshot *snapshot, int64_t revision,
                     struct findings *findings, struct error *err)
{
	AUTO(examined_revision_clear) struct examined_revision examined = {.version.revision = revision};

	return examine(store, snapshot, &examined, findings, err);
}

int revision_examine(const struct store *store, struct snapshot *snapshot, int64_t revision,
                     struct error *err)
{
	AUTO(findings_clear) struct findings findings = {0};

	if (!revisions_contain(&snapshot->on_disk, revision) || snapshot_find_examined(snapshot, revision))
		return 0;

	struct examined_revision *examined = xcalloc(1, sizeof *examined);
	examined->version.revision = revision;
	ARRAY_APPEND(snapshot->examined, examined);
	if (examine(store, snapshot, examined, &findings, err) < 0) {
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		examined->damage = xstrdup(err->message);
		examined->unreadable = true;
		return 0;
	}

	const struct finding *harm = findings_first_harmful(&findings);
	if (harm)
		examined->damage = xformat("%s: %s", harm->path, harm->problem);
	else
		examined->why_dropped = admission_why_dropped(&examined->manifest, &(struct kubelet){0});
	return 0;
}
