/* The kubelet takes a file that starts with a brace for JSON, and gives any other to go-yaml. */
#include "guard/codec/kubelet_document.h"

#include <sys/param.h>

#include "guard/codec/document.h"
#include "guard/codec/yaml.h"
#include "yaml_dialect.h"

#define JSON_SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\ufeff"
#define KUBELET_READ_LIMIT MIB(10)

enum language {
	LANGUAGE_JSON,
	LANGUAGE_YAML,
};

struct member {
	struct value *value;
	size_t position;
	bool merged;        /* it came from a "<<", so to override it is no mistake */
	struct value **end; /* a link at or near the end of its own members, once absorb() has been there */
};

struct members {
	struct member *items;
	size_t count;
};

static unsigned line_at(const struct buffer *text, const char *position)
{
	unsigned line = 1;

	for (const char *at = text->data; at < position; at++)
		line += *at == '\n';
	return line;
}

static int by_position(const void *a, const void *b)
{
	return COMPARE(((const struct member *)a)->position, ((const struct member *)b)->position);
}

static int by_key_then_position(const void *a, const void *b)
{
	int order = strcmp(((const struct member *)a)->value->key, ((const struct member *)b)->value->key);

	return order != 0 ? order : by_position(a, b);
}

/* Lists the members in the order that go-yaml assigns them. Of several merged mappings, the first wins. */
static void list_members(const struct value *object, enum language language, bool merged,
                         struct members *members, struct quirks *quirks)
{
	if (object->type != VALUE_OBJECT) {
		quirks_add(quirks, QUIRK_REFUSED, object->line, "only a mapping can be merged with <<");
		return;
	}
	for (struct value *value = object->first; value; value = value->next) {
		if (language == LANGUAGE_JSON || !streq(value->key, "<<")) {
			ARRAY_APPEND(*members, (struct member){.value = value,
			                                       .position = members->count,
			                                       .merged = merged});
		} else if (value->type != VALUE_ARRAY) {
			list_members(value, language, true, members, quirks);
		} else {
			ARRAY(const struct value *) sources = {0};

			VALUE_FOREACH (source, value)
				ARRAY_APPEND(sources, source);
			while (sources.count > 0)
				list_members(sources.items[--sources.count], language, true, members, quirks);
			ARRAY_CLEAR(sources);
		}
	}
}

/*
 * Go decodes the second of two JSON objects on top of the first, so the first one's members go in front of
 * the second one's. `end` remembers where the members end, to keep a long run of one key linear.
 */
static void absorb(struct member *later, const struct member *earlier)
{
	struct value **end = earlier->end;

	if (!end)
		end = &earlier->value->first;
	while (*end)
		end = &(*end)->next;
	*end = later->value->first;
	later->value->first = earlier->value->first;
	if (end != &earlier->value->first)
		later->end = end;
}

/* Leaves one member for each key, in this value and in all below it. */
static void resolve_keys(struct value *parent, enum language language, struct quirks *quirks)
{
	if (parent->type == VALUE_OBJECT) {
		struct members members = {0};
		struct value **link = &parent->first;

		list_members(parent, language, false, &members, quirks);
		ARRAY_SORT(members, by_key_then_position);
		for (size_t i = 1; i < members.count; i++) {
			struct member *earlier = &members.items[i - 1], *later = &members.items[i];

			if (!streq(earlier->value->key, later->value->key))
				continue;
			if (language == LANGUAGE_JSON && earlier->value->type == VALUE_OBJECT &&
			    later->value->type == VALUE_OBJECT)
				absorb(later, earlier);
			if (!earlier->merged)
				quirks_add(
				        quirks, QUIRK_IGNORED, later->value->line,
				        "the key \"%.100s\" is given twice, and this one overrides line %u: keep only one",
				        later->value->key, earlier->value->line);
			earlier->value = NULL;
		}

		ARRAY_SORT(members, by_position);
		ARRAY_FOREACH (member, members)
			if (member->value) {
				*link = member->value;
				link = &member->value->next;
			}
		*link = NULL;
		ARRAY_CLEAR(members);
	}
	for (struct value *child = parent->first; child; child = child->next)
		resolve_keys(child, language, quirks);
}

static int take_document(void *context, struct document *document, struct error *err)
{
	struct document *first = context;

	if (first->root)
		return fail(err, FAILURE_INPUT,
		            "line %u: a second document begins, but a JSON file can hold only one",
		            document->root->line);
	*first = TAKE(*document);
	return 0;
}

static int read_json(const struct buffer *text, struct json_stream *stream, struct quirks *quirks,
                     struct error *err)
{
	const char *brace = text->data + strspn(text->data, JSON_SPACE);

	if (!strchr("\"}", brace[1 + strspn(brace + 1, JSON_SPACE)]))
		return fail(err, FAILURE_INPUT,
		            "line %u: it starts with '{', so the kubelet reads it as JSON, which it is not",
		            line_at(text, brace));
	if (json_stream_feed(stream, text->data, text->size, err) < 0 || json_stream_finish(stream, err) < 0)
		return -1;

	const char *rest = (const char *)memrchr(text->data, '}', text->size) + 1;
	rest += strspn(rest, JSON_SPACE);
	if (*rest)
		quirks_add(
		        quirks, QUIRK_REFUSED, line_at(text, rest),
		        "it starts with '{', so the kubelet reads it as JSON, and nothing may follow the last '}'");
	return 0;
}

struct unread {
	const char *data;
	size_t size;
};

static int read_memory(void *context, char *data, size_t size, size_t *got, struct error *err)
{
	struct unread *unread = context;

	(void)err;
	*got = MIN(size, unread->size);
	memcpy(data, unread->data, *got);
	unread->data += *got;
	unread->size -= *got;
	return 0;
}

static int read_yaml(const struct buffer *text, struct json_stream *stream, struct quirks *quirks,
                     struct error *err)
{
	AUTO(buffer_clear) struct buffer translated = {0};

	buffer_append(&translated, buffer_text(text), text->size);
	yaml_dialect_translate(&translated, quirks);

	struct unread unread = {.data = buffer_text(&translated), .size = translated.size};
	struct yaml_input input = {.read = read_memory, .context = &unread, .quirks = quirks};
	return yaml_to_json(&input, stream, err);
}

/* A file with no first document is either empty, or has its content after one '---' too many. */
static int fail_empty(const struct buffer *text, struct error *err)
{
	AUTO(document_clear) struct document later = {0};

	if (document_parse(text, &later, NULL, err) < 0)
		return -1;
	return fail(
	        err, FAILURE_INPUT,
	        "line %u: an empty document comes before the Pod, and the kubelet reads only the first: remove the extra '---'",
	        later.root->line);
}

int kubelet_document_parse(const struct buffer *text, struct document *document, struct quirks *quirks,
                           struct error *err)
{
	AUTO(document_clear) struct document first = {0};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {.document = take_document, .context = &first},
	                             .keys = JSON_KEYS_TRUSTED};
	const char *start = buffer_text(text) + strspn(buffer_text(text), JSON_SPACE);
	enum language language = *start == '{' ? LANGUAGE_JSON : LANGUAGE_YAML;
	struct error ignored;

	if (text->size >= KUBELET_READ_LIMIT)
		quirks_add(quirks, QUIRK_REFUSED, 1,
		           "the kubelet reads no file of 10 MiB or more: make it smaller");

	if (language == LANGUAGE_JSON) {
		if (read_json(text, &stream, quirks, err) < 0)
			return -1;
	} else if (read_yaml(text, &stream, quirks, err) < 0) {
		/* Not quite all JSON is YAML, and a byte order mark hides the brace from the kubelet. */
		document_clear(&first);
		if (!after_prefix(start, BYTE_ORDER_MARK) || document_parse(text, &first, NULL, &ignored) < 0)
			return -1;
		quirks_add(
		        quirks, QUIRK_REFUSED, 1,
		        "a byte order mark makes the kubelet read this JSON as YAML, which fails (%s): save it without one",
		        err->message);
	}
	if (!first.root)
		return fail_empty(text, err);

	resolve_keys(first.root, language, quirks);
	*document = TAKE(first);
	return 0;
}
