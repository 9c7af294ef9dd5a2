/* Writes indented JSON. Pass a key inside an object, and NULL elsewhere. Zero is an empty writer. */
#pragma once

#include "guard/codec/value.h"

struct json_writer {
	struct buffer out;
	unsigned depth;
	bool needs_comma;
};

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);
void json_put_string(struct json_writer *writer, const char *key, const char *text); /* NULL is null */
void json_put_strings(struct json_writer *writer, const char *key, const struct strings *list);
void json_put_integer(struct json_writer *writer, const char *key, int64_t number);
void json_put_bool(struct json_writer *writer, const char *key, bool truth);
void json_put_value(struct json_writer *writer, const char *key, const struct value *value);
void json_writer_clear(struct json_writer *writer);

/* Appends a string literal that is valid UTF-8 and safe on a terminal, whatever the bytes. */
void json_quote(struct buffer *out, const char *text, size_t size);
