/*
 * An admin's comments and layout should survive a restart, so the annotation is edited into the text. That
 * edit is then checked against a rewrite that is right by construction.
 */
#include "guard/model/restart_mark.h"

#include "guard/codec/json_write.h"
#include "guard/codec/yaml_edit.h"
#include "guard/model/manifest_compare.h"

const char *restart_mark_of(const struct manifest *manifest)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");

	return value_text(value_get(metadata, "annotations"), RESTART_ANNOTATION);
}

static void put_members_except(struct json_writer *json, const struct value *object, const char *key)
{
	if (!object || object->type != VALUE_OBJECT)
		return;
	VALUE_FOREACH (member, object)
		if (!streq(member->key, key))
			json_put_value(json, member->key, member);
}

static struct buffer rewrite_as_json(const struct manifest *manifest, const char *mark)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	VALUE_FOREACH (member, manifest->document.root) {
		if (member != metadata) {
			json_put_value(&json, member->key, member);
			continue;
		}
		json_begin_object(&json, "metadata");
		put_members_except(&json, metadata, "annotations");
		json_begin_object(&json, "annotations");
		put_members_except(&json, value_get(metadata, "annotations"), RESTART_ANNOTATION);
		json_put_string(&json, RESTART_ANNOTATION, mark);
		json_end_object(&json);
		json_end_object(&json);
	}
	json_end_object(&json);
	return json.out;
}

static bool define_same_pod(const struct buffer *a, const struct buffer *b)
{
	AUTO(manifest_clear) struct manifest first = {0}, second = {0};
	struct error ignored;

	if (manifest_parse(a, &first, &ignored) < 0 || manifest_parse(b, &second, &ignored) < 0)
		return false;
	return manifest_same_pod(&first, &second);
}

void restart_mark_set(const struct buffer *text, const struct manifest *manifest, const char *mark,
                      struct buffer *marked)
{
	static const char *const path[] = {"metadata", "annotations", RESTART_ANNOTATION, NULL};
	AUTO(buffer_clear) struct buffer rewritten = rewrite_as_json(manifest, mark);
	AUTO(buffer_clear) struct buffer edited = {0};

	if (yaml_edit_set(text, path, mark, &edited) && define_same_pod(&edited, &rewritten))
		*marked = TAKE(edited);
	else
		*marked = TAKE(rewritten);
}

void restart_mark_renew(const struct buffer *text, const struct manifest *manifest, const char *live_mark,
                        msec_t now, struct buffer *marked)
{
	if (streq(timestamp_text(now).text, live_mark))
		now += SECONDS(1);
	restart_mark_set(text, manifest, timestamp_text(now).text, marked);
}
