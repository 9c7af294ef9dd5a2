/* Reads and formats <pod>.fallbacks. */
#include "guard/store/fallback_file.h"

#include "guard/codec/json_write.h"
#include "guard/model/record_format.h"

void fallback_file_read(const struct store *store, struct snapshot *snapshot)
{
	AUTO_FREE char *name = xformat("%s" FALLBACKS_SUFFIX, snapshot->name);
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document document = {0};
	struct error ignored;

	enum lookup lookup = dir_read(&store->records, name, &text, NULL, &ignored);
	if (lookup == LOOKUP_ABSENT)
		return;
	if (lookup == LOOKUP_FAILED || record_document_parse(&text, &document, &ignored) < 0) {
		snapshot->failed_is_unreadable = true;
		return;
	}
	VALUE_FOREACH (item, value_get(document.root, "failed"))
		if (parse_number(item->text) != NO_REVISION)
			ARRAY_APPEND(snapshot->failed, parse_number(item->text));
}

void fallback_file_format(const struct revisions *failed, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", RECORD_VERSION);
	json_begin_array(&json, "failed");
	ARRAY_FOREACH (revision, *failed)
		json_put_integer(&json, NULL, *revision);
	json_end_array(&json);
	json_end_object(&json);
	*text = json.out;
}
