/* A failed trial as JSON. docs/maintainers/formats.md has the format. */
#include "guard/store/failure_file.h"

#include <inttypes.h>

#include "guard/codec/json_write.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"

#define FAILURE_VERSION 1
#define FAILURE_SUFFIX ".failure"

int failure_file_write(struct store *store, const char *pod, const struct trial_failure *failure, char **path,
                       struct error *err)
{
	AUTO_FREE char *name = xformat("%s.%" PRId64 FAILURE_SUFFIX, pod, failure->version.revision);
	AUTO(json_writer_clear) struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", FAILURE_VERSION);
	json_put_integer(&json, "revision", failure->version.revision);
	json_put_string(&json, "manifest_sha256", failure->version.manifest.hex);
	json_put_integer(&json, "at", failure->at);
	json_put_bool(&json, "rolled_back", failure->rolled_back);
	json_put_string(&json, "reason", failure->reason);
	json_put_strings(&json, "log", failure->log);
	json_end_object(&json);

	if (records_replace_file(store, name, &json.out, err) < 0)
		return -1;
	*path = xformat("%s/%s", store->records.path, name);
	return dir_sync(&store->records, err);
}

void stored_failure_clear(struct stored_failure *stored)
{
	arena_clear(&stored->arena);
	strings_clear(&stored->log);
	*stored = (struct stored_failure){0};
}

static int from_json(const struct value *root, struct stored_failure *stored, struct error *err)
{
	struct reader reader = {.arena = &stored->arena};

	stored->failure = (struct trial_failure){
	        .version.revision = read_integer(&reader, root, "revision"),
	        .at = read_integer(&reader, root, "at"),
	        .rolled_back = read_bool(&reader, root, "rolled_back"),
	        .reason = read_string(&reader, root, "reason"),
	};
	digest_parse(read_string(&reader, root, "manifest_sha256"), &stored->failure.version.manifest);
	VALUE_FOREACH (line, read_array(&reader, root, "log", VALUE_STRING))
		strings_add(&stored->log, text_or(line->text, ""));
	return reader_finish(&reader, err);
}

int failure_file_read(const struct store *store, const char *pod, int64_t revision,
                      struct stored_failure *stored, struct error *err)
{
	static const struct stored_kind kind = {.version = FAILURE_VERSION};
	AUTO_FREE char *name = xformat("%s.%" PRId64 FAILURE_SUFFIX, pod, revision);
	AUTO(stored_file_clear) struct stored_file file = {0};
	enum lookup lookup = stored_file_read(&store->records, name, &kind, &file, err);

	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT || from_json(file.document.root, stored, err) == 0)
		return 0;
	stored_failure_clear(stored);
	return stored_file_refuse(&file, err);
}

int failure_files_prune(const struct store *store, const char *pod, const struct revisions *kept,
                        struct strings *warnings, struct error *err)
{
	AUTO_FREE char *prefix = xformat("%s.", pod);
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&store->records, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		const char *number = after_prefix(*name, prefix);
		int64_t revision;

		if (!number || !streq(scan_number(number, &revision), FAILURE_SUFFIX))
			continue;
		if (!revisions_contain(kept, revision) &&
		    dir_discard(&store->records, *name, warnings, err) < 0)
			return -1;
	}
	return 0;
}
