/* go-yaml began as a port of libyaml, and each has since learned things that the other has not. */
#include "guard/codec/yaml_dialect.h"

#include "guard/base/limits.h"
#include "guard/base/text.h"
#include "guard/codec/yaml_scalar.h"

/* Each escape that is rewritten costs one more pass over the file. */
#define MOST_BYTES_RESCANNED MIB(32)

static bool is_infinity_or_nan(const char *text)
{
	if (IS_ONE_OF(text, ".nan", ".NaN", ".NAN"))
		return true;
	if (*text == '+' || *text == '-')
		text++;
	return IS_ONE_OF(text, ".inf", ".Inf", ".INF");
}

static bool fits_tag(const char *text, const char *tag)
{
	AUTO(buffer_clear) struct buffer json = {0};

	yaml_resolve_plain(text, &json);

	bool is_number = strchr("-0123456789", json.data[0]) != NULL;
	if (streq(tag, YAML_BOOL_TAG))
		return IS_ONE_OF(json.data, "true", "false");
	if (streq(tag, YAML_NULL_TAG))
		return streq(json.data, "null");
	if (streq(tag, YAML_INT_TAG))
		return is_number && !strchr(text, '.');
	if (streq(tag, YAML_FLOAT_TAG))
		return is_number;
	return true;
}

static void check_scalar(const yaml_event_t *event, struct yaml_position position, struct quirks *quirks)
{
	const char *text = (const char *)event->data.scalar.value;
	const char *tag = (const char *)event->data.scalar.tag;
	size_t line = event->start_mark.line + 1;

	if (tag && !fits_tag(text, tag))
		quirks_add(quirks, QUIRK_REFUSED, line,
		           "the value is not of the type that its tag names: remove the tag");
	if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return;
	if (position.in_flow && strchr(text, '?'))
		quirks_add(
		        quirks, QUIRK_REFUSED, line,
		        "the kubelet cannot read a bare '?' between brackets or braces: put the value in quotes");
	if (tag)
		return;
	if (!position.is_key && is_infinity_or_nan(text))
		quirks_add(quirks, QUIRK_REFUSED, line,
		           "%s is a number that JSON cannot hold: put it in quotes", text);
	if (position.is_key && IS_ONE_OF(text, "", "~", "null", "Null", "NULL"))
		quirks_add(quirks, QUIRK_REFUSED, line, "a key cannot be null: put it in quotes");
}

void yaml_dialect_check_event(const yaml_event_t *event, struct yaml_position position, struct quirks *quirks)
{
	if (event->type == YAML_SCALAR_EVENT)
		check_scalar(event, position, quirks);
	if (event->type != YAML_DOCUMENT_START_EVENT)
		return;

	const yaml_version_directive_t *version = event->data.document_start.version_directive;
	if (version && version->minor != 1)
		quirks_add(quirks, QUIRK_REFUSED, event->start_mark.line + 1,
		           "the kubelet reads only YAML 1.1: remove the %%YAML line");
}

/* Whether the first document stops at an escape that libyaml does not know, and if so where. */
static bool find_unknown_escape(const struct buffer *text, yaml_mark_t *mark)
{
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	unsigned depth = 0;

	if (!yaml_parser_initialize(&parser))
		return false;
	yaml_parser_set_input_string(&parser, (const unsigned char *)text->data, text->size);
	while (depth <= LIMIT_DEPTH) {
		AUTO(yaml_event_delete) yaml_event_t event = {0};

		if (!yaml_parser_parse(&parser, &event)) {
			*mark = parser.problem_mark;
			return streq(parser.problem, "found unknown escape character");
		}
		if (event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT)
			break;
		if (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT)
			depth++;
		if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT)
			depth--;
	}
	return false;
}

/* libyaml counts columns in characters, and leaves out a byte order mark. */
static size_t offset_of(const struct buffer *text, const yaml_mark_t *mark)
{
	const char *at = text->data, *end = text->data + text->size;

	if (after_prefix(at, "\ufeff"))
		at += strlen("\ufeff");
	for (size_t line = 0; line < mark->line && at < end; at++)
		line += *at == '\n';
	for (size_t column = 0; column < mark->column && at < end; column++) {
		at++;
		while ((*at & 0xc0) == 0x80)
			at++;
	}
	return (size_t)(at - text->data);
}

/*
 * A backslash is an escape only in double quotes, and libyaml does not say where those were. So both kinds
 * are found by letting it stumble over them.
 */
void yaml_dialect_translate_escapes(struct buffer *text, struct quirks *quirks)
{
	AUTO(buffer_clear) struct buffer spoiled = {0};
	yaml_mark_t mark;

	for (size_t rescanned = 0; rescanned < MOST_BYTES_RESCANNED; rescanned += text->size) {
		if (!strstr(buffer_text(text), "\\'") || !find_unknown_escape(text, &mark))
			break;

		size_t offset = offset_of(text, &mark);
		if (!after_prefix(text->data + offset, "\\'"))
			break;
		memmove(text->data + offset, text->data + offset + 1, text->size - offset - 1);
		buffer_truncate(text, text->size - 1);
	}

	if (!strstr(buffer_text(text), "\\/"))
		return;
	buffer_append(&spoiled, text->data, text->size);
	buffer_replace_all(&spoiled, "\\/", "\\q");
	if (find_unknown_escape(&spoiled, &mark))
		quirks_add(quirks, QUIRK_REFUSED, mark.line + 1,
		           "the kubelet does not know the escape \\/: write / alone");
}
