/* Follows Go's encoding/json over the table in pod_schema.c. */
#include "guard/model/go_manifest.h"

#include <sys/param.h>

#include "guard/model/pod_schema.h"
#include "guard/model/quantity.h"

/* The minor version of k8s.io/api that library-go's installer is built with. */
#define GO_API_VERSION 36

struct encoder {
	struct buffer *out;
	/* Go drops the fields that it does not know. */
	bool drops_unknown;
};

/* Go leaves '/' alone, and escapes what would end a script in HTML. */
static void put_string(struct buffer *out, const char *text, size_t size)
{
	static const char *const short_escapes[] = {
	        ['\b'] = "\\b", ['\t'] = "\\t", ['\n'] = "\\n",  ['\f'] = "\\f",
	        ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\",
	};

	buffer_puts(out, "\"");
	for (const char *end = text + size; text < end;) {
		uint32_t character;
		size_t width = utf8_decode(text, (size_t)(end - text), &character);

		if (width == 0)
			buffer_puts(out, "\\ufffd");
		else if (character < LENGTH_OF(short_escapes) && short_escapes[character])
			buffer_puts(out, short_escapes[character]);
		else if (character < ' ' || strchr("<>&", *text) || character == 0x2028 ||
		         character == 0x2029)
			buffer_printf(out, "\\u%04x", character);
		else
			buffer_append(out, text, width);
		text += MAX(width, 1);
	}
	buffer_puts(out, "\"");
}

/* Starts an item of a list or, with a key, a member of an object. */
static void begin_entry(struct buffer *out, const char *key)
{
	if (!strchr("[{", out->data[out->size - 1]))
		buffer_puts(out, ",");
	if (key) {
		put_string(out, key, strlen(key));
		buffer_puts(out, ":");
	}
}

/* For what the table does not describe, or what has the wrong type and was let through by the admin. */
static void put_as_given(struct buffer *out, const struct value *value)
{
	bool is_object = value->type == VALUE_OBJECT;

	if (value->type == VALUE_STRING) {
		put_string(out, value->text, value->size);
		return;
	}
	if (value->text) {
		buffer_puts(out, value->text);
		return;
	}
	buffer_puts(out, is_object ? "{" : "[");
	VALUE_FOREACH (child, value) {
		begin_entry(out, is_object ? child->key : NULL);
		put_as_given(out, child);
	}
	buffer_puts(out, is_object ? "}" : "]");
}

static bool is_left_out(const struct schema_field *field, const struct value *value)
{
	if (field->is_always_written)
		return false;
	if (!value)
		return true;
	if (field->is_pointer)
		return false;
	if (value->type == VALUE_STRING)
		return value->size == 0;
	if (value->text)
		return IS_ONE_OF(value->text, "0", "false");
	return !value->first;
}

static bool is_known_to_go(const struct schema_field *field)
{
	return field->since <= GO_API_VERSION && (!field->until || field->until > GO_API_VERSION);
}

static bool is_declared(const struct schema_field *members, const char *key)
{
	for (; members->name; members++)
		if (streq(members->name, key))
			return is_known_to_go(members);
	return false;
}

static void put_field(const struct encoder *encoder, const struct schema_field *field,
                      const struct value *value);

static void put_struct(const struct encoder *encoder, const struct schema_field *members,
                       const struct value *object)
{
	buffer_puts(encoder->out, "{");
	for (const struct schema_field *field = members; field->name; field++) {
		const struct value *value = value_get(object, field->name);

		if (!is_known_to_go(field) || is_left_out(field, value))
			continue;
		begin_entry(encoder->out, field->name);
		put_field(encoder, field, value);
	}
	VALUE_FOREACH (member, object) {
		if (encoder->drops_unknown || is_declared(members, member->key))
			continue;
		begin_entry(encoder->out, member->key);
		put_as_given(encoder->out, member);
	}
	buffer_puts(encoder->out, "}");
}

/* A whole field that is neither a list nor a map, or one entry of one that is. NULL is Go's zero. */
static void put_one(const struct encoder *encoder, const struct schema_field *field,
                    const struct value *value)
{
	static const char *const zeros[] = {
	        [SCHEMA_STRING] = "\"\"", [SCHEMA_BOOLEAN] = "false",   [SCHEMA_INT32] = "0",
	        [SCHEMA_INT64] = "0",     [SCHEMA_INT_OR_STRING] = "0", [SCHEMA_QUANTITY] = "\"0\"",
	        [SCHEMA_TIME] = "null",   [SCHEMA_ANY] = "null",
	};
	msec_t time;

	if (value && value->type == VALUE_NULL)
		value = NULL;

	if (field->type == SCHEMA_OBJECT && (!value || value->type == VALUE_OBJECT)) {
		put_struct(encoder, field->members, value);
	} else if (!value) {
		buffer_puts(encoder->out, zeros[field->type]);
	} else if (field->type == SCHEMA_QUANTITY && value->text) {
		AUTO_FREE char *canonical = quantity_canonical(value->text);

		put_string(encoder->out, canonical, strlen(canonical));
	} else if (field->type == SCHEMA_TIME && value->text && timestamp_parse(value->text, &time)) {
		buffer_printf(encoder->out, "\"%s\"", timestamp_text(time).text);
	} else {
		put_as_given(encoder->out, value);
	}
}

static int by_key(const void *a, const void *b)
{
	return strcmp((*(const struct value *const *)a)->key, (*(const struct value *const *)b)->key);
}

static void put_map(const struct encoder *encoder, const struct schema_field *field, const struct value *map)
{
	ARRAY(const struct value *) entries = {0};

	VALUE_FOREACH (entry, map)
		ARRAY_APPEND(entries, entry);
	ARRAY_SORT(entries, by_key);

	buffer_puts(encoder->out, "{");
	ARRAY_FOREACH (entry, entries) {
		begin_entry(encoder->out, (*entry)->key);
		put_one(encoder, field, *entry);
	}
	buffer_puts(encoder->out, "}");
	ARRAY_CLEAR(entries);
}

static void put_list(const struct encoder *encoder, const struct schema_field *field,
                     const struct value *list)
{
	buffer_puts(encoder->out, "[");
	VALUE_FOREACH (item, list) {
		begin_entry(encoder->out, NULL);
		put_one(encoder, field, item);
	}
	buffer_puts(encoder->out, "]");
}

static void put_field(const struct encoder *encoder, const struct schema_field *field,
                      const struct value *value)
{
	if (!value && (field->is_pointer || field->shape != SCHEMA_ONE))
		buffer_puts(encoder->out, "null");
	else if (field->shape == SCHEMA_ONE)
		put_one(encoder, field, value);
	else if (field->shape == SCHEMA_MAP && value->type == VALUE_OBJECT)
		put_map(encoder, field, value);
	else if (field->shape == SCHEMA_LIST && value->type == VALUE_ARRAY)
		put_list(encoder, field, value);
	else
		put_as_given(encoder->out, value);
}

/* Appends a copy of `member`, which shares all that is below it, and returns the copy. */
static struct value *append_member(struct arena *arena, struct value *object, struct value member)
{
	struct value **link = &object->first;

	while (*link)
		link = &(*link)->next;
	*link = arena_alloc(arena, 1, sizeof member);
	**link = member;
	(*link)->next = NULL;
	return *link;
}

static bool is_added_on_the_node(const char *annotation)
{
	return streq(annotation, FILES_ANNOTATION) || after_prefix(annotation, FALLBACK_ANNOTATION_PREFIX);
}

enum annotations {
	ALL_ANNOTATIONS,
	OPERATORS_ANNOTATIONS
};

/* Encodes the Pod with metadata of its own, as the manifest is not ours to change. */
static void put_pod(const struct encoder *encoder, const struct manifest *manifest, enum annotations which,
                    const char *files_digest)
{
	AUTO(arena_clear) struct arena arena = {0};
	const struct value *old_metadata = value_get(manifest->document.root, "metadata");
	struct value root = {.type = VALUE_OBJECT};
	struct value *metadata =
	        append_member(&arena, &root, (struct value){.type = VALUE_OBJECT, .key = "metadata"});
	struct value *annotations =
	        append_member(&arena, metadata, (struct value){.type = VALUE_OBJECT, .key = "annotations"});

	VALUE_FOREACH (member, manifest->document.root)
		if (member != old_metadata)
			append_member(&arena, &root, *member);
	VALUE_FOREACH (member, old_metadata)
		if (!IS_ONE_OF(member->key, "uid", "annotations"))
			append_member(&arena, metadata, *member);
	VALUE_FOREACH (entry, value_get(old_metadata, "annotations")) {
		if (!entry->key || (files_digest && streq(entry->key, FILES_ANNOTATION)))
			continue;
		if (which == ALL_ANNOTATIONS || !is_added_on_the_node(entry->key))
			append_member(&arena, annotations, *entry);
	}
	if (files_digest)
		append_member(&arena, annotations,
		              (struct value){.type = VALUE_STRING,
		                             .key = FILES_ANNOTATION,
		                             .text = files_digest,
		                             .size = strlen(files_digest)});

	put_struct(encoder, pod_schema.members, &root);
	buffer_puts(encoder->out, "\n");
}

void go_manifest_write(const struct manifest *manifest, const char *files_digest, struct buffer *out)
{
	put_pod(&(struct encoder){.out = out}, manifest, ALL_ANNOTATIONS, files_digest);
}

bool go_manifest_is_made_from(const struct manifest *written, const struct manifest *source)
{
	AUTO(buffer_clear) struct buffer found = {0}, by_us = {0}, by_go = {0};

	if (!written->name || !source->name)
		return false;
	put_pod(&(struct encoder){.out = &found}, written, OPERATORS_ANNOTATIONS, NULL);
	put_pod(&(struct encoder){.out = &by_us}, source, OPERATORS_ANNOTATIONS, NULL);
	put_pod(&(struct encoder){.out = &by_go, .drops_unknown = true}, source, OPERATORS_ANNOTATIONS, NULL);
	return buffer_equal(&found, &by_us) || buffer_equal(&found, &by_go);
}
