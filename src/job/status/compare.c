/* The manifest comes first, and then the revisions' other files in order. */
#include "guard/job/status/compare.h"

#include <inttypes.h>

#include "guard/base/diff.h"
#include "guard/model/side_file_diff.h"
#include "guard/store/side_files.h"

/* One side of a comparison. */
struct side {
	int64_t revision;
	char *manifest_path;
	const struct buffer *manifest;
	/* The revision that has its other files, and that revision's directory. There may be none. */
	const struct examined_revision *examined;
	struct dir dir;
};

static void side_clear(struct side *side)
{
	free(side->manifest_path);
	dir_close(&side->dir);
}

void comparison_clear(struct comparison *comparison)
{
	strings_clear(&comparison->lines);
}

static int resolve(const struct snapshot *snapshot, const char *word, int64_t *revision, struct error *err)
{
	if (streq(word, "previous")) {
		*revision = history_previous(snapshot, NULL).revision;
		if (*revision == NO_REVISION)
			return fail(err, FAILURE_GENERAL, "%s has no earlier revision", snapshot->name);
	} else if (streq(word, "last-good")) {
		*revision = history_last_good(snapshot);
		if (*revision == NO_REVISION)
			return fail(err, FAILURE_GENERAL, "no revision of %s has been confirmed ready",
			            snapshot->name);
	} else {
		*revision = parse_number(word);
		if (*revision == NO_REVISION)
			return fail(err, FAILURE_INPUT,
			            "\"%.80s\" is not a revision's number, previous, last-good or live",
			            word);
	}

	if (!revisions_contain(&snapshot->on_disk, *revision))
		return fail(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is not on disk", *revision,
		            snapshot->name);
	return 0;
}

static int open_side(struct disk *disk, const char *word, struct side *side, struct error *err)
{
	struct snapshot *snapshot = &disk->snapshot;
	const struct layout *layout = disk->store.layout;
	bool is_live = streq(word, "live");
	/* A manifest that was edited goes on using the files of the revision that it came from. */
	int64_t revision = history_edited_from(snapshot);

	if (!is_live && resolve(snapshot, word, &revision, err) < 0)
		return fail_advising(err, "'%s' lists the revisions",
		                     our_command(layout, "history %s", snapshot->name).text);
	if (revision_examine(&disk->store, snapshot, revision, err) < 0)
		return -1;
	side->examined = snapshot_find_examined(snapshot, revision);
	if (side->examined && revision_open(&disk->store, snapshot->name, revision, &side->dir, err) < 0)
		return -1;

	if (is_live) {
		side->revision = NO_REVISION;
		side->manifest = &snapshot->live.text;
		side->manifest_path = xformat("%s/%s", layout->manifest_dir, snapshot->live_name);
		return 0;
	}
	if (!side->examined || !version_is_set(&side->examined->version))
		return fail(err, FAILURE_GENERAL, "the manifest of revision %" PRId64 " of %s cannot be read",
		            revision, snapshot->name);
	side->revision = revision;
	side->manifest = &side->examined->text;
	side->manifest_path = xformat("%s/%s", side->dir.path, snapshot->manifest_name);
	return 0;
}

static const struct checksum *find_file(const struct side *side, const char *path)
{
	ARRAY_FOREACH (file, side->examined->files)
		if (streq(file->path, path))
			return file;
	return NULL;
}

/* What may be shown is listed, so that a kind of file which is added later stays hidden. */
static bool may_be_shown(const char *path)
{
	if (after_prefix(path, "configmaps/"))
		return true;
	return !strchr(path, '/') && has_suffix(path, "-pod.yaml");
}

/* A file that is absent reads as empty. Returns false for one that is not plain text. */
static bool read_text(const struct side *side, const char *path, struct buffer *text)
{
	struct stat status;
	struct error ignored;
	enum lookup lookup = dir_stat(&side->dir, path, &status, &ignored);

	if (lookup == LOOKUP_ABSENT)
		return true;
	/* A link could lead to a Secret. */
	if (lookup == LOOKUP_FAILED || !S_ISREG(status.st_mode))
		return false;
	if (dir_read(&side->dir, path, text, NULL, &ignored) != LOOKUP_FOUND)
		return false;
	return strlen(buffer_text(text)) == text->size;
}

static void compare_file(const struct side *from, const struct side *to, const char *path,
                         struct strings *lines)
{
	const struct checksum *old_file = find_file(from, path), *new_file = find_file(to, path);
	AUTO_FREE char *old_path = old_file ? xformat("%s/%s", from->dir.path, path) : xstrdup("/dev/null");
	AUTO_FREE char *new_path = new_file ? xformat("%s/%s", to->dir.path, path) : xstrdup("/dev/null");
	AUTO(buffer_clear) struct buffer before = {0}, after = {0};

	if (old_file && new_file && digest_equal(&old_file->digest, &new_file->digest))
		return;
	if (may_be_shown(path) && read_text(from, path, &before) && read_text(to, path, &after))
		diff_files(old_path, &before, new_path, &after, lines);
	else
		ARRAY_APPEND(*lines, xformat("Files %s and %s differ; their content is not shown", old_path,
		                             new_path));
}

static bool read_side_file(const struct disk *disk, const struct file_state *state, struct buffer *text)
{
	struct error ignored = {0};

	return !file_state_exists(state) ||
	       side_file_read_copy(&disk->store, disk->snapshot.name, &state->digest, text, &ignored) == 0;
}

/* A revision that says nothing of a side file leaves it as it is. */
static void compare_side_files(const struct disk *disk, const struct side *from, const struct side *to,
                               struct strings *lines)
{
	ARRAY_FOREACH (file, disk->snapshot.side_files) {
		const struct file_state *old = side_file_state_in(file, from->examined->version.revision);
		const struct file_state *new = side_file_state_in(file, to->examined->version.revision);
		AUTO(buffer_clear) struct buffer before = {0}, after = {0};

		if (!old || !new || file_state_equal(old, new))
			continue;
		if (read_side_file(disk, old, &before) && read_side_file(disk, new, &after))
			side_file_diff(file->path, &before, &after, lines);
		else
			side_file_diff_hidden(file->path, lines);
	}
}

static void list_files(const struct side *side, struct strings *paths)
{
	ARRAY_FOREACH (file, side->examined->files)
		if (!is_empty(file->digest.hex))
			strings_add(paths, file->path);
}

int compare_revisions(const struct layout *layout, const char *pod, const char *from_word,
                      const char *to_word, struct comparison *comparison, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(side_clear) struct side from = {0}, to = {0};
	AUTO(strings_clear) struct strings paths = {0};

	if (disk_check_known(layout, pod, err) < 0)
		return -1;
	if (disk_read(layout, pod, &disk, err) < 0)
		return -1;
	if (open_side(&disk, from_word, &from, err) < 0)
		return -1;
	if (open_side(&disk, to_word, &to, err) < 0)
		return -1;

	comparison->from = from.revision;
	comparison->to = to.revision;
	diff_files(from.manifest_path, from.manifest, to.manifest_path, to.manifest, &comparison->lines);
	if (!from.examined || !to.examined)
		return 0;

	list_files(&from, &paths);
	list_files(&to, &paths);
	strings_sort(&paths);

	/* An operator's revision has the manifest twice: as it went live, and in its ConfigMap. */
	AUTO_FREE char *template = xformat("configmaps/%s/pod.yaml", pod);
	const char *last = "";
	ARRAY_FOREACH (path, paths) {
		if (strcmp(*path, last) != 0 && !IS_ONE_OF(*path, disk.snapshot.manifest_name, template))
			compare_file(&from, &to, *path, &comparison->lines);
		last = *path;
	}

	if (side_files_read(&disk.store, NULL, &disk.snapshot, err) < 0)
		return -1;
	compare_side_files(&disk, &from, &to, &comparison->lines);
	return 0;
}
