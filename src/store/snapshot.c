/* Reads what the disk says about one static pod. */
#include "guard/store/snapshot.h"

#include <limits.h>
#include <unistd.h>

#include "fallback_file.h"
#include "guard/base/file.h"
#include "guard/store/failure_file.h"
#include "guard/store/records.h"

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int list_revisions(const struct store *store, struct snapshot *snapshot, struct error *err)
{
	AUTO_FREE char *prefix = xformat("%s-", snapshot->name);
	AUTO(strings_clear) struct strings names = {0};

	if (store_list_resources(store, prefix, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		int64_t revision = revision_of_dir(snapshot->name, *name);
		struct stat status;

		if (revision == NO_REVISION)
			continue;
		if (dir_stat(&store->resources, *name, &status, err) == LOOKUP_FAILED)
			return -1;
		if (S_ISDIR(status.st_mode))
			ARRAY_APPEND(snapshot->on_disk, revision);
	}
	ARRAY_SORT(snapshot->on_disk, ascending);
	return 0;
}

/* The startup monitor made the link inside a container, so only its last components mean anything here. */
static int64_t read_last_known_good(const struct store *store, const char *pod)
{
	AUTO_FREE char *operand = operand_name(pod);
	char target[PATH_MAX] = "";

	if (!store->resources.path)
		return NO_REVISION;

	AUTO_FREE char *link = xformat("%s-last-known-good", operand);
	if (readlinkat(store->resources.fd, link, target, sizeof target - 1) < 0)
		return NO_REVISION;

	char *slash = strrchr(target, '/');
	if (!slash)
		return NO_REVISION;
	*slash = '\0';
	return revision_of_dir(pod, basename(target));
}

static int read_live_manifest(const struct store *store, struct snapshot *snapshot, struct error *err)
{
	struct live_manifest *live = &snapshot->live;
	struct error problem;

	enum lookup lookup =
	        dir_read(&store->manifests, snapshot->live_name, &live->text, &live->status, err);
	if (lookup == LOOKUP_FAILED)
		return fail_within(err, "the live manifest must be read or moved aside");
	if (lookup == LOOKUP_ABSENT)
		return 0;

	live->exists = true;
	live->version.manifest = digest_of(&live->text);
	if (manifest_parse(&live->text, &live->manifest, &problem) == 0)
		return 0;
	/* Any other failure, such as a signal, says nothing about the manifest. */
	if (problem.code != FAILURE_INPUT) {
		*err = problem;
		return -1;
	}
	live->problem = xstrdup(problem.message);
	return 0;
}

/* A copy that cannot be read is no copy, and must not keep us from the other revisions. */
static void look_for_copy(const struct store *store, struct snapshot *snapshot, int64_t revision)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(buffer_clear) struct buffer copy = {0};
	struct stat status;
	struct error ignored;

	if (revision_open(store, snapshot->name, revision, &dir, &ignored) < 0)
		return;
	if (dir_stat(&dir, snapshot->manifest_name, &status, &ignored) != LOOKUP_FOUND)
		return;
	if (!S_ISREG(status.st_mode) || (size_t)status.st_size != snapshot->live.text.size)
		return;
	if (dir_read(&dir, snapshot->manifest_name, &copy, NULL, &ignored) != LOOKUP_FOUND)
		return;
	if (buffer_equal(&copy, &snapshot->live.text))
		history_note_copy(snapshot, revision, modified_at(&status));
}

static void identify_live_manifest(const struct store *store, struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;

	history_identify_live(snapshot);
	if (live->version.revision != NO_REVISION)
		look_for_copy(store, snapshot, live->version.revision);
	if (live->activation || live->problem)
		return;
	for (size_t i = snapshot->on_disk.count; i-- > 0 && !live->stored;)
		look_for_copy(store, snapshot, snapshot->on_disk.items[i]);
}

/* A file that cannot be read tells of no failure, as it must not stop a rollback. */
static void note_failure(const struct store *store, const struct snapshot *snapshot,
                         struct examined_revision *examined)
{
	AUTO(stored_failure_clear) struct stored_failure stored = {0};
	struct error ignored;

	if (failure_file_read(store, snapshot->name, examined->version.revision, &stored, &ignored) == 0)
		examined->was_undone = stored.failure.rolled_back &&
		                       version_equal(&stored.failure.version, &examined->version);
}

int snapshot_read(const struct store *store, const char *name, struct snapshot *snapshot, struct error *err)
{
	*snapshot = (struct snapshot){.name = name,
	                              .manifest_name = xformat("%s.yaml", name),
	                              .live_name = store_live_name(store, name),
	                              .live.version.revision = NO_REVISION,
	                              .last_known_good = read_last_known_good(store, name)};

	if (digest_check_available(err) < 0)
		return -1;
	if (read_live_manifest(store, snapshot, err) < 0)
		return -1;
	if (records_read(store, name, &snapshot->record, err) < 0)
		return -1;
	if (list_revisions(store, snapshot, err) < 0)
		return -1;
	fallback_file_read(store, snapshot);
	if (snapshot->live.exists)
		identify_live_manifest(store, snapshot);

	for (;;) {
		int64_t revision = history_next_to_examine(snapshot);

		if (revision == NO_REVISION)
			return 0;
		if (revision_examine(store, snapshot, revision, err) < 0)
			return -1;
		note_failure(store, snapshot, snapshot->examined.items[snapshot->examined.count - 1]);
	}
}
