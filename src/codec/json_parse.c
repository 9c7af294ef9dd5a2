/* jsmn finds the tokens. It checks little of what lies between them, and unescapes nothing: we do both. */
#include "guard/codec/json_parse.h"

#include <ctype.h>
#include <search.h>

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS /* without them, a long array takes quadratic time */
#if __has_include(<jsmn/jsmn.h>)
#include <jsmn/jsmn.h>
#else
#include <jsmn.h>
#endif

#define DIGITS "0123456789"

struct parser {
	const struct json_piece *piece;
	enum json_keys keys;
	char *text, *at;
	unsigned newlines;
	const jsmntok_t *token, *last_token;
	struct value *next_value;
	struct error *err;
};

static unsigned current_line(const struct parser *parser)
{
	bool past_gap = (size_t)(parser->at - parser->text) >= parser->piece->gap_at;

	return parser->piece->first_line + parser->newlines + (past_gap ? parser->piece->gap_lines : 0);
}

/* Never quotes the input: it may be a secret. */
static int invalid(const struct parser *parser, const char *problem)
{
	return fail(parser->err, FAILURE_INPUT, "line %u: invalid JSON: %s", current_line(parser), problem);
}

static void skip_space(struct parser *parser)
{
	for (; *parser->at == ' ' || *parser->at == '\n' || *parser->at == '\t' || *parser->at == '\r';
	     parser->at++)
		parser->newlines += *parser->at == '\n';
}

static bool consume(struct parser *parser, char expected)
{
	skip_space(parser);
	if (*parser->at != expected)
		return false;
	parser->at++;
	return true;
}

/* The next token, if it is complete and starts here. */
static const jsmntok_t *take_token(struct parser *parser)
{
	const jsmntok_t *token = parser->token;

	if (token == parser->last_token ||
	    parser->text + token->start - (token->type == JSMN_STRING) != parser->at)
		return NULL;
	parser->token++;
	return token;
}

/* jsmn has checked that four hexadecimal digits follow every \u. */
static uint32_t hex4(const char *digits)
{
	char copy[5] = {0};

	return (uint32_t)strtoul(memcpy(copy, digits, 4), NULL, 16);
}

static char *put_utf8(char *out, uint32_t character)
{
	static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
	int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

	*out++ = (char)(lead[trailing] | character >> (6 * trailing));
	while (trailing-- > 0)
		*out++ = (char)(0x80 | (character >> (6 * trailing) & 0x3f));
	return out;
}

/* Reads what follows a backslash. As in Go, half a surrogate pair is U+FFFD. */
static uint32_t take_escape(const char **at)
{
	static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
	char letter = *(*at)++;

	if (letter != 'u') {
		const char *known = strchr(letters, letter);

		return (uint32_t)(known ? meanings[known - letters] : letter);
	}
	uint32_t high = hex4(*at);
	*at += 4;
	if (high < 0xd800 || high > 0xdfff)
		return high;
	uint32_t low = (*at)[0] == '\\' && (*at)[1] == 'u' ? hex4(*at + 2) : 0;
	if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
		return 0xfffd;
	*at += 6;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* Unescapes in place: no escape is shorter than what it stands for. */
static int parse_string(struct parser *parser, const jsmntok_t *token, struct value *value)
{
	char *start = parser->text + token->start, *end = parser->text + token->end, *out = start;

	while (out < end && (unsigned char)*out >= 0x20 && *out != '\\') /* most strings need no more */
		out++;
	for (const char *in = out; in < end;) {
		char c = *in++;

		if ((unsigned char)c < 0x20)
			return invalid(parser, "a string holds a line break or a control character");
		if (c == '\\')
			out = put_utf8(out, take_escape(&in));
		else
			*out++ = c;
	}
	*out = '\0';
	value->type = VALUE_STRING;
	value->text = start;
	value->size = (size_t)(out - start);
	parser->at = end + 1;
	return 0;
}

static bool is_number(const char *text)
{
	text += *text == '-';
	size_t digits = strspn(text, DIGITS);
	if (digits == 0 || (digits > 1 && *text == '0'))
		return false;
	text += digits;
	if (*text == '.' && isdigit((unsigned char)text[1]))
		text += 1 + strspn(text + 1, DIGITS);
	if (*text != 'e' && *text != 'E')
		return !*text;
	text += 1 + (text[1] == '+' || text[1] == '-');
	return *text && !text[strspn(text, DIGITS)];
}

/* Moves the text back over the separator that was just consumed, to make room for a NUL. */
static int parse_primitive(struct parser *parser, const jsmntok_t *token, struct value *value)
{
	size_t size = (size_t)(token->end - token->start);
	char *text = memmove(parser->at - 1, parser->at, size);

	text[size] = '\0';
	if (is_number(text))
		value->type = VALUE_NUMBER;
	else if (IS_ONE_OF(text, "true", "false"))
		value->type = VALUE_BOOL;
	else if (!streq(text, "null"))
		return invalid(parser, "expected a value");
	value->text = text;
	value->size = size;
	parser->at += size;
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct value *)a)->key, ((const struct value *)b)->key);
}

static void keep(void *value)
{
	(void)value;
}

static void forget_keys(void **seen)
{
	tdestroy(*seen, keep);
}

static bool is_new_key(void **seen, const struct value *member)
{
	const struct value *const *found = tsearch(member, seen, compare_keys);

	return found && *found == member;
}

/* An object's own keys win over merged ones, and earlier merged mappings over later ones. */
static int merge(struct parser *parser, struct value *object, const struct value *sources, void **seen)
{
	bool many = sources->type == VALUE_ARRAY;

	for (const struct value *source = many ? sources->first : sources; source;
	     source = many ? source->next : NULL) {
		if (source->type != VALUE_OBJECT)
			return fail(parser->err, FAILURE_INPUT,
			            "line %u: only a mapping can be merged with <<", source->line);
		for (struct value *member = source->first, *next; member; member = next) {
			next = member->next;
			if (is_new_key(seen, member)) {
				member->next = object->first;
				object->first = member;
			}
		}
	}
	return 0;
}

static int resolve_keys(struct parser *parser, struct value *object)
{
	AUTO(forget_keys) void *seen = NULL;
	const struct value *sources = parser->keys == JSON_KEYS_MERGED ? value_get(object, "<<") : NULL;

	VALUE_FOREACH (member, object)
		if (!is_new_key(&seen, member))
			return fail(parser->err, FAILURE_INPUT, "line %u: the key \"%.100s\" is given twice",
			            member->line, member->key);
	if (!sources)
		return 0;
	value_remove(object, "<<");
	return merge(parser, object, sources, &seen);
}

static int parse_key(struct parser *parser, struct value *member)
{
	struct value key = {0};

	skip_space(parser);
	member->line = current_line(parser);
	const jsmntok_t *token = take_token(parser);
	if (!token || token->type != JSMN_STRING)
		return invalid(parser, "expected a key in double quotes");
	if (parse_string(parser, token, &key) < 0)
		return -1;
	if (strlen(key.text) != key.size)
		return invalid(parser, "a key holds a NUL");
	member->key = key.text;
	return consume(parser, ':') ? 0 : invalid(parser, "expected ':' after a key");
}

static int parse_value(struct parser *parser, struct value *value);

static int parse_children(struct parser *parser, struct value *parent)
{
	bool object = parent->type == VALUE_OBJECT;
	struct value **link = &parent->first;

	parser->at++;
	if (consume(parser, object ? '}' : ']'))
		return 0;
	do {
		struct value *child = parser->next_value++;

		*child = (struct value){0};
		*link = child;
		link = &child->next;
		if ((object && parse_key(parser, child) < 0) || parse_value(parser, child) < 0)
			return -1;
	} while (consume(parser, ','));
	if (!consume(parser, object ? '}' : ']'))
		return invalid(parser, object ? "expected ',' or '}'" : "expected ',' or ']'");
	return object && parser->keys != JSON_KEYS_TRUSTED ? resolve_keys(parser, parent) : 0;
}

static int parse_value(struct parser *parser, struct value *value)
{
	skip_space(parser);
	if (!value->key)
		value->line = current_line(parser);

	const jsmntok_t *token = take_token(parser);
	if (!token)
		return invalid(parser, "expected a value");
	if (token->type == JSMN_STRING)
		return parse_string(parser, token, value);
	if (token->type == JSMN_PRIMITIVE)
		return parse_primitive(parser, token, value);
	value->type = token->type == JSMN_OBJECT ? VALUE_OBJECT : VALUE_ARRAY;
	return parse_children(parser, value);
}

int json_piece_parse(struct json_piece *piece, enum json_keys keys, struct document *document,
                     struct error *err)
{
	size_t size = piece->text.size, most_tokens = piece->separators + 1;
	AUTO_FREE char *text = TAKE(piece->text).data;
	AUTO_FREE jsmntok_t *tokens = xrealloc(NULL, most_tokens * sizeof *tokens);
	jsmn_parser lexer;

	/* Where jsmn gives up, the walk below runs out of tokens, and knows better what was expected. */
	jsmn_init(&lexer);
	jsmn_parse(&lexer, text, size, tokens, (unsigned)most_tokens);

	AUTO_FREE struct value *values = xrealloc(NULL, (lexer.toknext + 1) * sizeof *values);
	struct parser parser = {.piece = piece,
	                        .keys = keys,
	                        .text = text,
	                        .at = text,
	                        .token = tokens,
	                        .last_token = tokens + lexer.toknext,
	                        .next_value = values + 1,
	                        .err = err};
	values[0] = (struct value){0};
	if (parse_value(&parser, values) < 0)
		return -1;
	*document = (struct document){.root = TAKE(values), .text = TAKE(text)};
	return 0;
}
