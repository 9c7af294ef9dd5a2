/* JSON: checking against a second reading of RFC 8259, unescaping, and cutting into items. */
#include <ctype.h>

#include "guard/codec/document.h"
#include "guard/codec/json_write.h"
#include "support.h"

#define SPACE " \t\r\n"

/* Each skip_ function returns what follows its part of the grammar, or NULL. */
static const char *skip_digits(const char *at)
{
	return at && isdigit((unsigned char)*at) ? at + strspn(at, "0123456789") : NULL;
}

static const char *skip_number(const char *at)
{
	at += *at == '-';
	at = after_prefix(at, "0") ?: skip_digits(at);
	if (at && *at == '.')
		at = skip_digits(at + 1);
	if (at && (*at == 'e' || *at == 'E'))
		at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
	return at;
}

static const char *skip_string(const char *at)
{
	if (*at++ != '"')
		return NULL;
	for (; *at != '"'; at++) {
		if ((unsigned char)*at < 0x20)
			return NULL;
		if (*at != '\\')
			continue;
		at++;
		if (*at == 'u' ? strspn(at + 1, "0123456789abcdefABCDEF") < 4 : !strspn(at, "\"\\/bfnrt"))
			return NULL;
	}
	return at + 1;
}

static const char *skip_symbol(const char *at, const char *symbol)
{
	return at ? after_prefix(at + strspn(at, SPACE), symbol) : NULL;
}

static const char *skip_value(const char *at);

static const char *skip_children(const char *at, const char *closing)
{
	if (skip_symbol(at, closing))
		return skip_symbol(at, closing);
	for (;; at = skip_symbol(at, ",")) {
		if (*closing == '}')
			at = skip_symbol(skip_string(at + strspn(at, SPACE)), ":");
		at = at ? skip_value(at) : NULL;
		if (!skip_symbol(at, ","))
			return skip_symbol(at, closing);
	}
}

static const char *skip_value(const char *at)
{
	at += strspn(at, SPACE);
	if (*at == '{' || *at == '[')
		return skip_children(at + 1, *at == '{' ? "}" : "]");
	return after_prefix(at, "true")    ?: after_prefix(at, "false") ?: after_prefix(at, "null")
	       ?: skip_string(at) ?: skip_number(at);
}

static bool is_run_of_objects(const struct buffer *text)
{
	const char *at = text->data;

	while (at && *(at += strspn(at, SPACE "-\ufeff")) == '{')
		at = skip_value(at);
	return at == text->data + text->size;
}

static int discard(void *context, struct document *document, struct error *err)
{
	(void)context, (void)document, (void)err;
	return 0;
}

static void check_grammar(const struct buffer *text)
{
	AUTO(json_stream_reset) struct json_stream stream = {.handler.document = discard};
	struct error err = {0};

	if (feed_whole(&stream, text, &err) == 0)
		REQUIRE(is_run_of_objects(text));
	else if (!err.past_limit && !strstr(err.message, "a key holds a NUL"))
		REQUIRE(!is_run_of_objects(text));
}

static int note_item(void *transcript, const struct value *item, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer writer = {0};

	(void)err;
	json_put_value(&writer, NULL, item);
	buffer_printf(transcript, "line %u: %s", item->line, writer.out.data);
	return 0;
}

static int note_document(void *transcript, struct document *document, struct error *err)
{
	return note_item(transcript, document->root, err);
}

static struct buffer transcribe(const struct buffer *text, feeder *feed)
{
	struct buffer transcript = {0};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {note_item, note_document, &transcript},
	                             .keys = JSON_KEYS_UNIQUE};
	struct error err = {0};

	if (feed(&stream, text, &err) < 0)
		require_refusal(&err);
	else
		REQUIRE(is_run_of_objects(text));
	buffer_puts(&transcript, err.message);
	return transcript;
}

/* Spells the well-formed start of the text with nothing but \u escapes, and expects it back. */
static void check_unescaping(const struct buffer *text)
{
	AUTO(buffer_clear) struct buffer json = {0};
	AUTO(document_clear) struct document document = {0};
	size_t size = 0, width;
	uint32_t c;

	buffer_puts(&json, "{\"text\":\"");
	for (; size < text->size && size < 64 &&
	       (width = utf8_decode(text->data + size, text->size - size, &c));
	     size += width)
		if (c < 0x10000)
			buffer_printf(&json, "\\u%04x", c);
		else
			buffer_printf(&json, "\\u%04X\\u%04x", 0xd7c0 + c / 0x400, 0xdc00 + c % 0x400);
	buffer_puts(&json, "\"}");
	REQUIRE(document_parse_json(&json, &document, &(struct error){0}) == 0);

	const struct value *value = value_get(document.root, "text");
	REQUIRE(value->size == size && memcmp(value->text, text->data, size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size);
	AUTO(buffer_clear) struct buffer whole = transcribe(&text, feed_whole);
	AUTO(buffer_clear) struct buffer in_pieces = transcribe(&text, feed_in_pieces);
	AUTO(document_clear) struct document document = {0};

	REQUIRE(buffer_equal(&whole, &in_pieces));
	check_grammar(&text);
	check_unescaping(&text);
	if (document_parse_json(&text, &document, &(struct error){0}) == 0)
		require_round_trip(document.root);
	return 0;
}
