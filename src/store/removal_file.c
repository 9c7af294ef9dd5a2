/*
 * The file counts only while the pod has no manifest, and names the time at which we last made one live. So
 * it can be written before the removal, and a later install or rollback by any release outdates it.
 */
#include "guard/store/removal_file.h"

#include "guard/codec/json_write.h"
#include "guard/store/stored_file.h"

#define REMOVAL_VERSION 1

void removal_file_format(const struct snapshot *snapshot, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", REMOVAL_VERSION);
	json_put_integer(&json, "last_arrival", snapshot->record.last.cutover.at);
	json_end_object(&json);
	*text = json.out;
}

bool removal_file_stands(const struct store *store, const struct snapshot *snapshot)
{
	static const struct stored_kind kind = {.version = REMOVAL_VERSION};
	AUTO_FREE char *name = xformat("%s" REMOVAL_SUFFIX, snapshot->name);
	AUTO(stored_file_clear) struct stored_file file = {0};

	if (snapshot->live.exists ||
	    stored_file_read(&store->records, name, &kind, &file, &(struct error){0}) != LOOKUP_FOUND)
		return false;
	return parse_number(value_text(file.document.root, "last_arrival")) ==
	       snapshot->record.last.cutover.at;
}
