#include "guard/codec/json_stream.h"

#include "guard/base/file.h"
#include "guard/base/limits.h"

static int fail_at(const struct json_stream *stream, const char *problem, struct error *err)
{
	return fail(err, FAILURE_INPUT, "line %u: %s", stream->newlines + 1, problem);
}

static bool is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static struct json_piece *open_piece(struct json_stream *stream)
{
	return stream->items == ITEMS_WITHIN ? &stream->item : &stream->document;
}

static const char *skip_back(const char *start, const char *end)
{
	while (end > start && is_space(end[-1]))
		end--;
	return end;
}

/* Whether the text ends with `"items": [`. */
static bool opens_items(const struct buffer *text)
{
	static const char key[] = "\"items\"";
	const char *end = skip_back(text->data, text->data + text->size - 1);

	if (end[-1] != ':')
		return false;
	end = skip_back(text->data, end - 1);
	if (end - text->data < (ptrdiff_t)sizeof key)
		return false;
	const char *start = end - strlen(key);
	return memcmp(start, key, strlen(key)) == 0 && start[-1] != '\\';
}

static int deliver_item(struct json_stream *stream, struct error *err)
{
	AUTO(document_clear) struct document item = {0};

	stream->items = ITEMS_AFTER_ITEM;
	if (json_piece_parse(&stream->item, stream->keys, &item, err) < 0)
		return -1;
	return stream->handler.item(stream->handler.context, item.root, err);
}

static int deliver_document(struct json_stream *stream, struct error *err)
{
	AUTO(document_clear) struct document document = {0};
	struct reader reader = {0};

	if (json_piece_parse(&stream->document, stream->keys, &document, err) < 0)
		return -1;
	/* Items that the scan could not see, behind an escaped key or a merge, must not get lost. */
	if (stream->handler.item)
		VALUE_FOREACH (item, read_array(&reader, document.root, "items", VALUE_OBJECT))
			if (stream->handler.item(stream->handler.context, item, err) < 0)
				return -1;
	if (reader_finish(&reader, err) < 0)
		return -1;
	return stream->handler.document(stream->handler.context, &document, err);
}

static const char *skip_string(struct json_stream *stream, const char *at, const char *end)
{
	while (at < end && stream->in_string) {
		at += TAKE(stream->escaped);

		const char *quote = memchr(at, '"', (size_t)(end - at)), *stop = quote ?: end,
		           *backslashes = stop;
		while (backslashes > at && backslashes[-1] == '\\')
			backslashes--;

		bool escapes_next = (stop - backslashes) % 2 == 1;
		stream->escaped = !quote && escapes_next;
		stream->in_string = !quote || escapes_next;
		at = quote ? quote + 1 : end;
	}
	return at;
}

/* Scans up to the end of the input, or to just past a bracket at a depth where a piece may end. */
static const char *scan(struct json_stream *stream, const char *at, const char *end, bool *at_bracket)
{
	struct json_piece *piece = open_piece(stream);

	*at_bracket = false;
	while (at < end && !*at_bracket) {
		if (stream->in_string) {
			at = skip_string(stream, at, end);
			continue;
		}
		switch (*at++) {
		case '"':
			stream->in_string = true;
			break;
		case '\n':
			stream->newlines++;
			break;
		case ',':
		case ':':
			piece->separators++;
			break;
		case '{':
		case '[':
			piece->separators++;
			stream->depth++;
			*at_bracket = stream->depth == 2 || stream->depth > LIMIT_DEPTH;
			break;
		case '}':
		case ']':
			stream->depth--;
			*at_bracket = stream->depth <= 2;
			break;
		default:
			break;
		}
	}
	return at;
}

static int check_limits(const struct json_stream *stream, const struct json_piece *piece, struct error *err)
{
	if (stream->depth > LIMIT_DEPTH)
		return fail_limit(err, "line %u: nested deeper than the limit of %d levels",
		                  stream->newlines + 1, LIMIT_DEPTH);
	if (piece->text.size > LIMIT_OBJECT)
		fail_too_large(err, "the object", LIMIT_OBJECT);
	else if (piece->separators > LIMIT_VALUES)
		fail_limit(err, "the object has more than the limit of %d values", LIMIT_VALUES);
	else
		return 0;
	return fail_within(err, "line %u", piece->first_line);
}

static int continue_piece(struct json_stream *stream, const char **at, const char *end, struct error *err)
{
	struct json_piece *piece = open_piece(stream);
	const char *start = *at;
	bool at_bracket;

	*at = scan(stream, start, end, &at_bracket);
	buffer_append(&piece->text, start, (size_t)(*at - start));
	if (check_limits(stream, piece, err) < 0)
		return -1;
	if (!at_bracket)
		return 0;
	if (stream->items == ITEMS_WITHIN)
		return stream->depth == 2 ? deliver_item(stream, err) : 0;
	if (stream->depth == 0)
		return deliver_document(stream, err);
	if (stream->handler.item && (*at)[-1] == '[' && opens_items(&piece->text)) {
		stream->items = ITEMS_OPENED;
		stream->items_line = stream->newlines;
	}
	return 0;
}

static void begin_piece(struct json_stream *stream)
{
	struct json_piece *piece = open_piece(stream);

	*piece = (struct json_piece){.first_line = stream->newlines + 1, .separators = 1};
	buffer_puts(&piece->text, "{");
	stream->depth++;
}

static int between_items(struct json_stream *stream, char c, struct error *err)
{
	if (c == ']' && stream->items != ITEMS_AFTER_COMMA) {
		stream->document.gap_at = stream->document.text.size;
		stream->document.gap_lines += stream->newlines - stream->items_line;
		buffer_puts(&stream->document.text, "]");
		stream->items = ITEMS_OUTSIDE;
		stream->depth--;
	} else if (stream->items == ITEMS_AFTER_ITEM) {
		if (c != ',')
			return fail_at(stream, "invalid JSON: expected ',' or ']' after an item", err);
		stream->items = ITEMS_AFTER_COMMA;
	} else {
		if (c != '{')
			return fail_at(stream, "expected an object as the next of the items", err);
		stream->items = ITEMS_WITHIN;
		begin_piece(stream);
	}
	return 0;
}

static int between_documents(struct json_stream *stream, char c, struct error *err)
{
	/* Files joined with cat or with YAML's "---" bring these along. */
	static const char mark_or_dash[] = {'\xef', '\xbb', '\xbf', '-'};

	if (c == '{')
		begin_piece(stream);
	else if (!memchr(mark_or_dash, c, sizeof mark_or_dash))
		return fail_at(stream, "expected a JSON object", err);
	return 0;
}

int json_stream_feed(struct json_stream *stream, const char *data, size_t size, struct error *err)
{
	for (const char *at = data, *end = data + size; at < end;) {
		int result = 0;

		if (stream->depth > 0 && (stream->items == ITEMS_OUTSIDE || stream->items == ITEMS_WITHIN))
			result = continue_piece(stream, &at, end, err);
		else if (is_space(*at))
			stream->newlines += *at++ == '\n';
		else if (stream->depth > 0)
			result = between_items(stream, *at++, err);
		else
			result = between_documents(stream, *at++, err);
		if (result < 0)
			return -1;
	}
	return 0;
}

int json_stream_finish(const struct json_stream *stream, struct error *err)
{
	if (stream->depth == 0)
		return 0;
	return fail_at(stream,
	               "the JSON ends inside an object: it is truncated, or lacks a bracket or a quote", err);
}

void json_stream_reset(struct json_stream *stream)
{
	buffer_clear(&stream->document.text);
	buffer_clear(&stream->item.text);
	*stream = (struct json_stream){.handler = stream->handler, .keys = stream->keys};
}
