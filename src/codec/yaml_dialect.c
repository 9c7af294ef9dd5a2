/* go-yaml began as a port of libyaml, and each has since learned things that the other has not. */
#include "yaml_dialect.h"

#include "guard/base/limits.h"
#include "guard/base/text.h"
#include "yaml_scalar.h"

/* Each place that is rewritten costs one more pass over the file. */
#define MOST_BYTES_RESCANNED MIB(32)
#define MOST_REWRITES 1000

#define UNKNOWN_ESCAPE "found unknown escape character"
#define UNEXPECTED_COLON "found unexpected ':'"
/* A noncharacter, which Unicode sets aside for such use within a program. */
#define COLON_STAND_IN "\ufdd0"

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

/* What libyaml objects to in the first document, and where; or NULL. */
static const char *find_problem(const struct buffer *text, yaml_mark_t *mark)
{
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	unsigned depth = 0;

	if (!yaml_parser_initialize(&parser))
		return NULL;
	yaml_parser_set_input_string(&parser, (const unsigned char *)text->data, text->size);
	while (depth <= LIMIT_DEPTH) {
		AUTO(yaml_event_delete) yaml_event_t event = {0};

		if (!yaml_parser_parse(&parser, &event)) {
			*mark = parser.problem_mark;
			return parser.problem;
		}
		if (event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT)
			break;
		if (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT)
			depth++;
		if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT)
			depth--;
	}
	return NULL;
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

static void splice(struct buffer *text, size_t offset, const char *replacement)
{
	struct buffer result = {0};

	buffer_append(&result, text->data, offset);
	buffer_puts(&result, replacement);
	buffer_append(&result, text->data + offset + 1, text->size - offset - 1);
	buffer_clear(text);
	*text = result;
}

/* go-yaml knows the escape \', and lets a value end in ':' between brackets, as in [--prefix=a:, --v=2]. */
static bool rewrite_first_problem(struct buffer *text)
{
	yaml_mark_t mark = {0};
	const char *problem = find_problem(text, &mark);
	size_t offset = offset_of(text, &mark);

	if (streq(problem, UNKNOWN_ESCAPE) && after_prefix(text->data + offset, "\\'"))
		splice(text, offset, "");
	else if (streq(problem, UNEXPECTED_COLON) && text->data[offset] == ':')
		splice(text, offset, COLON_STAND_IN);
	else
		return false;
	return true;
}

/* What a backslash or a colon means depends on its context, so we find each by letting libyaml fail on it. */
void yaml_dialect_translate(struct buffer *text, struct quirks *quirks)
{
	AUTO(buffer_clear) struct buffer spoiled = {0};
	yaml_mark_t mark = {0};

	if (text->size == 0)
		return;
	for (size_t rewrites = 0; rewrites < MOST_REWRITES && rewrites * text->size < MOST_BYTES_RESCANNED;
	     rewrites++)
		if (!rewrite_first_problem(text))
			break;

	if (!strstr(text->data, "\\/"))
		return;
	buffer_append(&spoiled, text->data, text->size);
	buffer_replace_all(&spoiled, "\\/", "\\q");
	if (streq(find_problem(&spoiled, &mark), UNKNOWN_ESCAPE))
		quirks_add(quirks, QUIRK_REFUSED, mark.line + 1,
		           "the kubelet does not know the escape \\/: write / alone");
}

void yaml_dialect_restore(yaml_event_t *event)
{
	if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return;

	/* The stand-in always comes last, since a bracket or a comma followed the colon. */
	char *text = (char *)event->data.scalar.value;
	if (!has_suffix(text, COLON_STAND_IN))
		return;
	event->data.scalar.length -= strlen(COLON_STAND_IN) - 1;
	memcpy(text + event->data.scalar.length - 1, ":", sizeof ":");
}
