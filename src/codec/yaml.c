/* Turns libyaml's events into JSON text, and feeds that to a JSON stream. */
#include "guard/codec/yaml.h"

#include <search.h>
#include <yaml.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/json_write.h"
#include "yaml_dialect.h"
#include "yaml_scalar.h"

enum {
	FLUSH_SIZE = 65536
};

struct anchor {
	char *name;
	struct buffer json;
};

struct collection {
	bool mapping, flow;
	size_t children;
	char *anchor;
	size_t start; /* of its JSON in `out`, which is not flushed while an anchor is open */
};

struct converter {
	struct yaml_input *input;
	struct json_stream *stream;
	struct error *err;
	bool read_failed;
	size_t read_since_event, alias_bytes, line;
	struct buffer out;
	void *anchors;
	struct collection open[LIMIT_DEPTH];
	unsigned depth, open_anchors;
};

static int compare_anchors(const void *a, const void *b)
{
	return strcmp(((const struct anchor *)a)->name, ((const struct anchor *)b)->name);
}

static void free_anchor(void *pointer)
{
	struct anchor *anchor = pointer;

	free(anchor->name);
	buffer_clear(&anchor->json);
	free(anchor);
}

static void converter_clear(struct converter *converter)
{
	while (converter->depth > 0)
		free(converter->open[--converter->depth].anchor);
	tdestroy(converter->anchors, free_anchor);
	buffer_clear(&converter->out);
}

static int refuse(const struct converter *converter, const char *problem)
{
	return fail(converter->err, FAILURE_INPUT, "line %zu: %s", converter->line + 1, problem);
}

static int charge_alias(struct converter *converter, size_t size)
{
	converter->alias_bytes += size;
	if (converter->alias_bytes <= LIMIT_ALIASES)
		return 0;
	fail_too_large(converter->err, "the expansion of YAML anchors and aliases", LIMIT_ALIASES);
	return fail_within(converter->err, "line %zu", converter->line + 1);
}

static int define_anchor(struct converter *converter, const char *name, size_t start)
{
	const size_t overhead = 256;

	if (charge_alias(converter, converter->out.size - start + strlen(name) + overhead) < 0)
		return -1;

	struct anchor *anchor = xcalloc(1, sizeof *anchor);
	anchor->name = xstrdup(name);
	buffer_puts(&anchor->json, converter->out.data + start);
	buffer_replace_all(&anchor->json, "\n", ""); /* a copy must not shift the lines after it */

	struct anchor **slot = tsearch(anchor, &converter->anchors, compare_anchors);
	if (!slot) {
		free_anchor(anchor);
		return refuse(converter, "out of memory");
	}
	if (*slot != anchor)
		free_anchor(*slot);
	*slot = anchor;
	return 0;
}

static bool expects_key(const struct converter *converter)
{
	const struct collection *parent = &converter->open[converter->depth - 1];

	return parent->mapping && parent->children % 2 == 0;
}

static void begin_node(struct converter *converter)
{
	struct collection *parent = &converter->open[converter->depth - 1];

	if (parent->children > 0)
		buffer_puts(&converter->out, parent->mapping && !expects_key(converter) ? ":" : ",");
	parent->children++;
}

/* An anchor is defined only once it is complete, so a cycle is an alias with no anchor. */
static int convert_alias(struct converter *converter, const yaml_event_t *event)
{
	const struct anchor wanted = {.name = (char *)event->data.alias.anchor};
	struct anchor *const *found = tfind(&wanted, &converter->anchors, compare_anchors);

	if (!found || converter->depth == 0)
		return refuse(converter, "an alias refers to no anchor before it, or to the one it is in");
	if (expects_key(converter) && (*found)->json.data[0] != '"')
		return refuse(converter, "a key must be a string");
	if (charge_alias(converter, (*found)->json.size) < 0)
		return -1;
	begin_node(converter);
	buffer_puts(&converter->out, (*found)->json.data);
	return 0;
}

/* go-yaml types a key like any scalar, and the kubelet then spells it out: `on` becomes "true". */
static void put_typed_key(const char *text, struct buffer *out)
{
	AUTO(buffer_clear) struct buffer json = {0};

	yaml_resolve_plain(text, &json);
	if (json.data[0] == '"')
		buffer_puts(out, json.data);
	else
		json_quote(out, json.data, json.size);
}

static int convert_scalar(struct converter *converter, const yaml_event_t *event)
{
	const char *text = (const char *)event->data.scalar.value,
	           *tag = (const char *)event->data.scalar.tag;
	const char *anchor = (const char *)event->data.scalar.anchor;
	bool typed = tag ? IS_ONE_OF(tag, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG)
	                 : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

	if (converter->depth == 0) {
		if (!typed || !IS_ONE_OF(text, "", "~", "null"))
			return refuse(converter, "expected a JSON or YAML object, but found plain text");
		return 0;
	}

	bool is_key = expects_key(converter);
	begin_node(converter);

	size_t start = converter->out.size;
	if (typed && !is_key)
		yaml_resolve_plain(text, &converter->out);
	else if (typed && converter->input->quirks)
		put_typed_key(text, &converter->out);
	else
		json_quote(&converter->out, text, event->data.scalar.length);
	return anchor ? define_anchor(converter, anchor, start) : 0;
}

static int open_collection(struct converter *converter, bool mapping, bool flow, const yaml_char_t *anchor)
{
	if (converter->depth == LIMIT_DEPTH)
		return fail_limit(converter->err, "line %zu: nested deeper than the limit of %d levels",
		                  converter->line + 1, LIMIT_DEPTH);
	if (converter->depth == 0 && !mapping)
		return refuse(converter, "expected a JSON or YAML object, but found a bare list");
	if (converter->depth > 0) {
		if (expects_key(converter))
			return refuse(converter, "a key must be a string");
		begin_node(converter);
	}
	converter->open[converter->depth++] = (struct collection){.mapping = mapping,
	                                                          .flow = flow,
	                                                          .anchor = xstrdup((const char *)anchor),
	                                                          .start = converter->out.size};
	converter->open_anchors += anchor != NULL;
	buffer_puts(&converter->out, mapping ? "{" : "[");
	return 0;
}

static int close_collection(struct converter *converter)
{
	struct collection *closed = &converter->open[--converter->depth];
	AUTO_FREE char *anchor = TAKE(closed->anchor);

	buffer_puts(&converter->out, closed->mapping ? "}" : "]");
	if (!anchor)
		return 0;
	converter->open_anchors--;
	return define_anchor(converter, anchor, closed->start);
}

static struct yaml_position position_of(const struct converter *converter)
{
	if (converter->depth == 0)
		return (struct yaml_position){0};
	return (struct yaml_position){.is_key = expects_key(converter),
	                              .in_flow = converter->open[converter->depth - 1].flow};
}

static int convert_event(struct converter *converter, const yaml_event_t *event)
{
	for (; converter->line < event->start_mark.line; converter->line++)
		buffer_puts(&converter->out, "\n");
	if (converter->input->quirks)
		yaml_dialect_check_event(event, position_of(converter), converter->input->quirks);
	switch (event->type) {
	case YAML_ALIAS_EVENT:
		return convert_alias(converter, event);
	case YAML_SCALAR_EVENT:
		return convert_scalar(converter, event);
	case YAML_SEQUENCE_START_EVENT:
		return open_collection(converter, false,
		                       event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE,
		                       event->data.sequence_start.anchor);
	case YAML_MAPPING_START_EVENT:
		return open_collection(converter, true,
		                       event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE,
		                       event->data.mapping_start.anchor);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		return close_collection(converter);
	default:
		return 0;
	}
}

static int flush(struct converter *converter)
{
	if (converter->open_anchors > 0)
		return converter->out.size > LIMIT_ALIASES ? charge_alias(converter, converter->out.size) : 0;
	if (converter->depth > 0 && converter->out.size < FLUSH_SIZE)
		return 0;
	if (json_stream_feed(converter->stream, buffer_text(&converter->out), converter->out.size,
	                     converter->err) < 0)
		return -1;
	buffer_truncate(&converter->out, 0);
	return 0;
}

static int read_more(void *context, unsigned char *data, size_t size, size_t *got)
{
	struct converter *converter = context;

	/* libyaml holds a whole scalar in memory before it says a word. */
	if (converter->read_since_event > LIMIT_OBJECT) {
		fail_too_large(converter->err, "a YAML value", LIMIT_OBJECT);
		error_prefix(converter->err, "line %zu", converter->line + 1);
	} else if (converter->input->read(converter->input->context, (char *)data, size, got,
	                                  converter->err) == 0) {
		converter->read_since_event += *got;
		return 1;
	}
	converter->read_failed = true;
	return 0;
}

static int fail_syntax(const yaml_parser_t *parser, struct error *err)
{
	const char *problem = text_or(parser->problem, "out of memory");

	if (parser->error == YAML_READER_ERROR)
		return fail(err, FAILURE_INPUT,
		            "byte %zu: %s: this is not UTF-8 text, nor UTF-16 with a byte order mark",
		            parser->problem_offset, problem);
	if (parser->context)
		return fail(err, FAILURE_INPUT, "line %zu: invalid YAML: %s (%s that starts on line %zu)",
		            parser->problem_mark.line + 1, problem, parser->context,
		            parser->context_mark.line + 1);
	return fail(err, FAILURE_INPUT, "line %zu: invalid YAML: %s", parser->problem_mark.line + 1, problem);
}

/* The kubelet never looks past the first document, so not even a syntax error counts there. */
static void note_later_content(yaml_parser_t *parser, struct quirks *quirks)
{
	size_t line;

	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = {0};

		if (!yaml_parser_parse(parser, &event)) {
			line = parser->mark.line;
			break;
		}
		if (event.type == YAML_STREAM_END_EVENT)
			return;

		bool is_boundary =
		        event.type == YAML_DOCUMENT_START_EVENT || event.type == YAML_DOCUMENT_END_EVENT;
		bool is_blank = event.type == YAML_SCALAR_EVENT && event.data.scalar.length == 0;
		if (!is_boundary && !is_blank) {
			line = event.start_mark.line;
			break;
		}
	}
	quirks_add(
	        quirks, QUIRK_IGNORED, line + 1,
	        "the kubelet reads only the first document, and ignores all from here on: move it to a file of its own");
}

int yaml_to_json(struct yaml_input *input, struct json_stream *stream, struct error *err)
{
	AUTO(converter_clear) struct converter converter = {.input = input, .stream = stream, .err = err};
	AUTO(yaml_parser_delete) yaml_parser_t parser;

	if (!yaml_parser_initialize(&parser))
		return fail_syntax(&parser, err);
	yaml_parser_set_input(&parser, read_more, &converter);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = {0};

		if (!yaml_parser_parse(&parser, &event))
			return converter.read_failed ? -1 : fail_syntax(&parser, err);
		converter.read_since_event = 0;
		if (input->quirks)
			yaml_dialect_restore(&event);
		if (convert_event(&converter, &event) < 0 || flush(&converter) < 0)
			return -1;
		if (event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (event.type == YAML_DOCUMENT_END_EVENT && input->quirks) {
			note_later_content(&parser, input->quirks);
			return 0;
		}
	}
}
