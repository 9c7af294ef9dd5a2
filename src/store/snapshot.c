#include "guard/store/snapshot.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "guard/base/file.h"

char *revision_dir_name(const char *pod, int64_t revision)
{
	return xformat("%s-%" PRId64, pod, revision);
}

int64_t revision_of_dir(const char *pod, const char *name)
{
	return parse_number(after_prefix(after_prefix(name, pod), "-"));
}

int revision_open(const struct store *store, const char *pod, int64_t revision, struct dir *dir,
                  struct error *err)
{
	AUTO_FREE char *name = revision_dir_name(pod, revision);

	return dir_open_at(&store->resources, name, DIR_IF_EXISTS, dir, err);
}

int revision_read_manifest(const struct store *store, const struct snapshot *pod, int64_t revision,
                           struct buffer *text, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	struct stat status;

	if (!revisions_contain(&pod->on_disk, revision))
		return 0;
	if (revision_open(store, pod->name, revision, &dir, err) < 0 ||
	    dir_stat(&dir, pod->manifest_name, &status, err) < 0)
		return -1;
	return S_ISREG(status.st_mode) ? dir_read(&dir, pod->manifest_name, text, NULL, err) : 0;
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int list_revisions(const struct store *store, struct snapshot *pod, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&store->resources, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		int64_t revision = revision_of_dir(pod->name, *name);
		struct stat status;

		if (revision == NO_REVISION)
			continue;
		if (dir_stat(&store->resources, *name, &status, err) < 0)
			return -1;
		if (S_ISDIR(status.st_mode))
			ARRAY_APPEND(pod->on_disk, revision);
	}
	ARRAY_SORT(pod->on_disk, ascending);
	return 0;
}

/* The link was made inside a container, so only its last components mean anything here. */
static int64_t read_last_known_good(const struct store *store, const char *pod)
{
	size_t stem = strlen(pod) - (has_suffix(pod, "-pod") ? strlen("-pod") : 0);
	AUTO_FREE char *link = xformat("%.*s-last-known-good", (int)stem, pod);
	char target[PATH_MAX] = "";

	if (!store->resources.path || readlinkat(store->resources.fd, link, target, sizeof target - 1) < 0 ||
	    !strchr(target, '/'))
		return NO_REVISION;
	*strrchr(target, '/') = '\0';
	return revision_of_dir(pod, basename(target));
}

static int read_record(const struct store *store, struct snapshot *pod, struct error *err)
{
	int found = dir_read(&store->records, pod->record_name, &pod->record_text, NULL, err);

	if (found <= 0 || record_parse(&pod->record_text, &pod->record, err) == 0)
		return found < 0 ? -1 : 0;
	err->code = FAILURE_GENERAL;
	error_prefix(err, "cannot read the record %s/%s", store->records.path, pod->record_name);
	return fail_advising(err, "Move it aside: only checksums and history are lost");
}

static int find_stored_copy(const struct store *store, struct snapshot *pod, int64_t revision,
                            struct error *err)
{
	AUTO(buffer_clear) struct buffer copy = {0};
	int found = revision_read_manifest(store, pod, revision, &copy, err);

	if (found > 0 && buffer_equal(&copy, &pod->live.text)) {
		pod->live.stored = true;
		pod->live.version.revision = revision;
	}
	return found < 0 ? -1 : 0;
}

static int identify_live(const struct store *store, struct snapshot *pod, struct error *err)
{
	struct live_manifest *live = &pod->live;
	struct record *record = &pod->record;

	live->version.manifest = digest_of(&live->text);
	live->activation =
	        digest_equal(&record->pending.version.manifest, &live->version.manifest) ? &record->pending
	        : digest_equal(&record->last.version.manifest, &live->version.manifest)  ? &record->last
	                                                                                 : NULL;
	live->version.revision = live->activation ? live->activation->version.revision
	                                          : parse_number(live->manifest.revision_label);
	if (find_stored_copy(store, pod, live->version.revision, err) < 0)
		return -1;
	for (size_t i = pod->on_disk.count; i-- > 0 && !live->activation && !live->stored && !live->problem;)
		if (find_stored_copy(store, pod, pod->on_disk.items[i], err) < 0)
			return -1;

	/* Another installer has written this revision anew, so our checksums are of something else. */
	const struct recorded_revision *entry = record_find(record, live->version.revision);
	if (entry && live->stored && !version_equal(&entry->version, &live->version))
		record_forget(record, live->version.revision);
	return 0;
}

int snapshot_read(const struct store *store, const char *name, struct snapshot *pod, struct error *err)
{
	struct live_manifest *live = &pod->live;
	struct error problem;

	*pod = (struct snapshot){.name = name,
	                         .manifest_name = xformat("%s.yaml", name),
	                         .record_name = xformat("%s" RECORD_SUFFIX, name),
	                         .live.version.revision = NO_REVISION,
	                         .last_known_good = read_last_known_good(store, name)};

	int found = dir_read(&store->manifests, pod->manifest_name, &live->text, &live->status, err);
	if (found < 0)
		return fail_within(err, "the live manifest must be read or moved aside");
	if (read_record(store, pod, err) < 0 || list_revisions(store, pod, err) < 0)
		return -1;
	live->exists = found;
	if (!live->exists)
		return 0;
	if (manifest_parse(&live->text, &live->manifest, &problem) < 0) {
		if (problem.code != FAILURE_INPUT) { /* says nothing about the manifest */
			*err = problem;
			return -1;
		}
		live->problem = xstrdup(problem.message);
	}
	return identify_live(store, pod, err);
}

void snapshot_clear(struct snapshot *pod)
{
	free(pod->manifest_name);
	free(pod->record_name);
	free(pod->live.problem);
	free(pod->on_disk.items);
	buffer_clear(&pod->live.text);
	manifest_clear(&pod->live.manifest);
	record_clear(&pod->record);
	buffer_clear(&pod->record_text);
	*pod = (struct snapshot){0};
}

bool snapshot_update_record_text(struct snapshot *pod)
{
	AUTO(buffer_clear) struct buffer before = TAKE(pod->record_text);

	record_format(&pod->record, &pod->record_text);
	return !buffer_equal(&before, &pod->record_text);
}

int snapshot_save(struct store *store, struct snapshot *pod, struct error *err)
{
	return snapshot_update_record_text(pod)
	               ? store_replace_record(store, pod->record_name, &pod->record_text, err)
	               : 0;
}
