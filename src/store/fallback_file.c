/* Reads and formats <pod>.fallbacks. */
#include "fallback_file.h"

#include "guard/codec/json_write.h"
#include "guard/store/stored_file.h"

#define FALLBACKS_VERSION 1

void fallback_file_read(const struct store *store, struct snapshot *snapshot)
{
	static const struct stored_kind kind = {.version = FALLBACKS_VERSION};
	AUTO_FREE char *name = xformat("%s" FALLBACKS_SUFFIX, snapshot->name);
	AUTO(stored_file_clear) struct stored_file file = {0};
	struct error ignored = {0};

	if (stored_file_read(&store->records, name, &kind, &file, &ignored) == LOOKUP_FAILED)
		snapshot->failed_is_unreadable = true;
	VALUE_FOREACH (item, value_get(file.document.root, "failed"))
		if (parse_number(item->text) != NO_REVISION)
			ARRAY_APPEND(snapshot->failed, parse_number(item->text));
}

void fallback_file_format(const struct revisions *failed, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", FALLBACKS_VERSION);
	json_begin_array(&json, "failed");
	ARRAY_FOREACH (revision, *failed)
		json_put_integer(&json, NULL, *revision);
	json_end_array(&json);
	json_end_object(&json);
	*text = json.out;
}
