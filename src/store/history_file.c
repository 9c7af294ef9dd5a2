/* A static pod's history as JSON. docs/maintainers/formats.md has the format. */
#include "guard/store/history_file.h"

#include "guard/codec/json_write.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"

enum {
	HISTORY_VERSION = 1,
	/* Beyond this the oldest are dropped, which keeps the file small on a node that is never pruned. */
	MOST_ENTRIES = 500,
};

void history_file_clear(struct history_file *history)
{
	arena_clear(&history->arena);
	ARRAY_CLEAR(history->entries);
}

static struct version read_version(struct reader *reader, const struct value *object)
{
	struct version version = {.revision = read_integer(reader, object, "revision")};

	digest_parse(read_string(reader, object, "manifest_sha256"), &version.manifest);
	return version;
}

static int from_json(const struct value *root, struct history_file *history, struct error *err)
{
	struct reader reader = {.arena = &history->arena};

	VALUE_FOREACH (item, read_array(&reader, root, "entries", VALUE_OBJECT)) {
		const struct history_entry entry = {
		        .at = read_integer(&reader, item, "at"),
		        .author = {.user = read_string(&reader, item, "user"),
		                   .cause = read_string(&reader, item, "cause"),
		                   .origin = read_string(&reader, item, "origin")},
		        .version = read_version(&reader, item),
		        .tried = read_bool(&reader, item, "tried"),
		        .is_rollback = read_bool(&reader, item, "rollback"),
		        .left = read_version(&reader, read_object(&reader, item, "left")),
		};

		ARRAY_APPEND(history->entries, entry);
	}
	return reader_finish(&reader, err);
}

int history_file_read(const struct store *store, const char *pod, struct history_file *history,
                      struct error *err)
{
	static const struct stored_kind kind = {.version = HISTORY_VERSION};
	AUTO_FREE char *name = xformat("%s" HISTORY_SUFFIX, pod);
	AUTO(stored_file_clear) struct stored_file file = {0};
	enum lookup lookup = stored_file_read(&store->records, name, &kind, &file, err);

	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT || from_json(file.document.root, history, err) == 0)
		return 0;
	history_file_clear(history);
	return stored_file_refuse(&file, err);
}

static void put_version(struct json_writer *json, const struct version *version)
{
	json_put_integer(json, "revision", version->revision);
	json_put_string(json, "manifest_sha256", version->manifest.hex);
}

static void format(const struct history_file *history, struct buffer *text)
{
	struct json_writer json = {0};
	size_t first = history->entries.count > MOST_ENTRIES ? history->entries.count - MOST_ENTRIES : 0;

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", HISTORY_VERSION);
	json_begin_array(&json, "entries");
	for (size_t i = first; i < history->entries.count; i++) {
		const struct history_entry *entry = &history->entries.items[i];

		json_begin_object(&json, NULL);
		json_put_integer(&json, "at", entry->at);
		put_version(&json, &entry->version);
		json_put_string(&json, "user", entry->author.user);
		json_put_string(&json, "cause", entry->author.cause);
		json_put_string(&json, "origin", entry->author.origin);
		json_put_bool(&json, "tried", entry->tried);
		json_put_bool(&json, "rollback", entry->is_rollback);
		if (version_is_set(&entry->left)) {
			json_begin_object(&json, "left");
			put_version(&json, &entry->left);
			json_end_object(&json);
		}
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	*text = json.out;
}

/* Returns whether the file could be read, and can be replaced. One that cannot is left for the admin. */
static bool read_for_writing(const struct store *store, const char *pod, struct history_file *history,
                             struct strings *warnings)
{
	AUTO_FREE char *name = xformat("%s" HISTORY_SUFFIX, pod);
	struct error problem = {0};

	if (history_file_read(store, pod, history, &problem) == 0) {
		const char *pinned = dir_why_pinned(&store->records, name);

		if (!pinned)
			return true;
		error_set(&problem, FAILURE_GENERAL, "%s/%s is %s", store->records.path, name, pinned);
	}
	ARRAY_APPEND(*warnings,
	             xformat("the history is not kept up until its file is repaired or removed: %s",
	                     problem.message));
	return false;
}

void history_file_extend(const struct store *store, const struct snapshot *snapshot,
                         const struct history_entry *entry, struct buffer *text, struct strings *warnings)
{
	AUTO(history_file_clear) struct history_file history = {0};

	if (!read_for_writing(store, snapshot->name, &history, warnings))
		return;

	bool finishes_a_commit = snapshot->live.activation == &snapshot->record.pending &&
	                         version_equal(&snapshot->live.version, &entry->version);
	if (finishes_a_commit && history.entries.count > 0 &&
	    version_equal(&history.entries.items[history.entries.count - 1].version, &entry->version))
		return;

	ARRAY_APPEND(history.entries, *entry);
	format(&history, text);
}

int history_file_prune(struct store *store, const char *pod, const struct revisions *kept,
                       struct strings *warnings, struct error *err)
{
	AUTO(history_file_clear) struct history_file history = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO_FREE char *name = xformat("%s" HISTORY_SUFFIX, pod);
	size_t count = 0;

	if (!read_for_writing(store, pod, &history, warnings))
		return 0;

	/* A rollback also tells how the revision that it left has ended. */
	ARRAY_FOREACH (entry, history.entries)
		if (revisions_contain(kept, entry->version.revision) ||
		    (version_is_set(&entry->left) && revisions_contain(kept, entry->left.revision)))
			history.entries.items[count++] = *entry;
	if (count == history.entries.count)
		return 0;
	history.entries.count = count;

	format(&history, &text);
	if (records_replace_file(store, name, &text, err) == 0)
		return dir_sync(&store->records, err);
	if (store_has_room(store, text.size))
		return -1;
	ARRAY_APPEND(*warnings, xformat("the history still lists the removed revisions: %s", err->message));
	return 0;
}
