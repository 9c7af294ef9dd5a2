/* Reads and writes the file that holds a static pod. */
#include "guard/store/hold.h"

#include "guard/codec/json_write.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"

#define HOLD_VERSION 1

void hold_clear(struct hold *hold)
{
	free(TAKE(hold->reason));
}

int hold_read(const struct store *store, const char *pod, struct hold *hold, struct error *err)
{
	static const struct stored_kind kind = {
	        .version = HOLD_VERSION, .noun = "the hold", .advice = "Remove the file to lift the hold"};
	AUTO_FREE char *name = xformat("%s" HOLD_SUFFIX, pod);
	AUTO(stored_file_clear) struct stored_file file = {0};

	enum lookup lookup = stored_file_read(&store->records, name, &kind, &file, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT)
		return 0;

	const struct value *root = file.document.root;
	*hold = (struct hold){.reason = xstrdup(text_or(value_text(root, "reason"), "")),
	                      .since = later(parse_number(value_text(root, "since")), 0)};
	return 0;
}

int hold_judge(const struct store *store, const char *pod, struct verdict *held, struct error *err)
{
	AUTO(hold_clear) struct hold hold = {0};

	*held = (struct verdict){.kind = VERDICT_OK};
	if (hold_read(store, pod, &hold, err) < 0)
		return -1;
	if (!hold.reason)
		return 0;
	verdict_set(held, VERDICT_BLOCKED, "%s is on hold since %s: %.600s", pod,
	            timestamp_text(hold.since).text, hold.reason);
	verdict_advise(held, "When the repair is over, run '%s'",
	               our_command(store->layout, "hold --pod %s --release", pod).text);
	return 0;
}

int hold_write(struct store *store, const char *pod, const char *reason, struct error *err)
{
	AUTO_FREE char *name = xformat("%s" HOLD_SUFFIX, pod);
	AUTO(json_writer_clear) struct json_writer json = {0};

	if (!reason) {
		if (dir_remove(&store->records, name, err) < 0)
			return -1;
		return dir_sync(&store->records, err);
	}
	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", HOLD_VERSION);
	json_put_string(&json, "reason", reason);
	json_put_integer(&json, "since", wall_now());
	json_end_object(&json);
	if (records_replace_file(store, name, &json.out, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}
