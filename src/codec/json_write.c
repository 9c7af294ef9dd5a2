/* Writes indented JSON. */
#include "guard/codec/json_write.h"

#include <inttypes.h>
#include <sys/param.h>

#define REPLACEMENT_CHARACTER 0xfffd

void json_quote(struct buffer *out, const char *text, size_t size)
{
	const char *end = text + size, *unwritten = text;

	buffer_puts(out, "\"");
	while (text < end) {
		uint32_t character;
		size_t width = utf8_decode(text, (size_t)(end - text), &character);

		if (width > 0 && !is_control(character) && *text != '"' && *text != '\\') {
			text += width;
			continue;
		}
		buffer_append(out, unwritten, (size_t)(text - unwritten));
		if (*text == '\n')
			buffer_puts(out, "\\n");
		else if (*text == '"' || *text == '\\')
			buffer_append(out, (char[]){'\\', *text}, 2);
		else if (width == 0)
			buffer_printf(out, "\\u%04x", REPLACEMENT_CHARACTER);
		else
			buffer_printf(out, "\\u%04x", character);
		text += MAX(width, 1);
		unwritten = text;
	}
	buffer_append(out, unwritten, (size_t)(end - unwritten));
	buffer_puts(out, "\"");
}

static void break_line(struct json_writer *writer)
{
	buffer_puts(&writer->out, "\n");
	for (unsigned i = 0; i < writer->depth; i++)
		buffer_puts(&writer->out, "  ");
}

static struct buffer *begin_value(struct json_writer *writer, const char *key)
{
	if (writer->needs_comma)
		buffer_puts(&writer->out, ",");
	if (writer->depth > 0)
		break_line(writer);
	if (key) {
		json_quote(&writer->out, key, strlen(key));
		buffer_puts(&writer->out, ": ");
	}
	writer->needs_comma = true;
	return &writer->out;
}

static void begin(struct json_writer *writer, const char *key, const char *bracket)
{
	buffer_puts(begin_value(writer, key), bracket);
	writer->depth++;
	writer->needs_comma = false;
}

static void end(struct json_writer *writer, const char *bracket)
{
	writer->depth--;
	if (writer->needs_comma)
		break_line(writer);
	buffer_puts(&writer->out, bracket);
	if (writer->depth == 0)
		break_line(writer);
	writer->needs_comma = true;
}

void json_begin_object(struct json_writer *writer, const char *key)
{
	begin(writer, key, "{");
}

void json_end_object(struct json_writer *writer)
{
	end(writer, "}");
}

void json_begin_array(struct json_writer *writer, const char *key)
{
	begin(writer, key, "[");
}

void json_end_array(struct json_writer *writer)
{
	end(writer, "]");
}

void json_put_string(struct json_writer *writer, const char *key, const char *text)
{
	if (text)
		json_quote(begin_value(writer, key), text, strlen(text));
	else
		buffer_puts(begin_value(writer, key), "null");
}

void json_put_strings(struct json_writer *writer, const char *key, const struct strings *list)
{
	json_begin_array(writer, key);
	ARRAY_FOREACH (item, *list)
		json_put_string(writer, NULL, *item);
	json_end_array(writer);
}

void json_put_integer(struct json_writer *writer, const char *key, int64_t number)
{
	buffer_printf(begin_value(writer, key), "%" PRId64, number);
}

void json_put_bool(struct json_writer *writer, const char *key, bool truth)
{
	buffer_puts(begin_value(writer, key), truth ? "true" : "false");
}

void json_put_value(struct json_writer *writer, const char *key, const struct value *value)
{
	if (value->type == VALUE_STRING) {
		json_quote(begin_value(writer, key), value->text, value->size);
	} else if (value->text) {
		buffer_puts(begin_value(writer, key), value->text);
	} else if (value->type == VALUE_OBJECT) {
		json_begin_object(writer, key);
		VALUE_FOREACH (member, value)
			json_put_value(writer, member->key, member);
		json_end_object(writer);
	} else {
		json_begin_array(writer, key);
		VALUE_FOREACH (item, value)
			json_put_value(writer, NULL, item);
		json_end_array(writer);
	}
}

void json_writer_clear(struct json_writer *writer)
{
	buffer_clear(&writer->out);
	*writer = (struct json_writer){0};
}
