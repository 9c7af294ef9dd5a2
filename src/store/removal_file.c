/*
 * The file counts only while the pod has no manifest, and names the time at which we last made one live. So
 * it can be written before the removal, and a later install or rollback by any release outdates it.
 */
#include "guard/store/removal_file.h"

#include <stdio.h>

#include "guard/codec/json_write.h"
#include "guard/store/stored_file.h"

#define REMOVAL_VERSION 1

void removal_file_format(const struct snapshot *snapshot, const struct removal *removal, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", REMOVAL_VERSION);
	json_put_integer(&json, "last_arrival", snapshot->record.last.cutover.at);
	json_put_bool(&json, "stopped", removal->is_stop);
	json_put_integer(&json, "at", removal->at);
	json_put_string(&json, "user", removal->user);
	json_end_object(&json);
	*text = json.out;
}

struct removal removal_file_read(const struct store *store, const struct snapshot *snapshot)
{
	static const struct stored_kind kind = {.version = REMOVAL_VERSION};
	AUTO_FREE char *name = xformat("%s" REMOVAL_SUFFIX, snapshot->name);
	AUTO(stored_file_clear) struct stored_file file = {0};

	if (snapshot->live.exists ||
	    stored_file_read(&store->records, name, &kind, &file, &(struct error){0}) != LOOKUP_FOUND)
		return (struct removal){0};

	const struct value *root = file.document.root;
	if (parse_number(value_text(root, "last_arrival")) != snapshot->record.last.cutover.at)
		return (struct removal){0};

	struct removal removal = {.stands = true,
	                          .is_stop = streq(value_text(root, "stopped"), "true"),
	                          .at = later(0, parse_number(value_text(root, "at")))};
	snprintf(removal.user, sizeof removal.user, "%s", text_or(value_text(root, "user"), ""));
	return removal;
}
