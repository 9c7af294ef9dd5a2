/*
 * Cuts JSON that arrives in pieces into objects, and reads each as soon as it is whole. A watch, a page of a
 * list and a file all come through here, so memory is bounded by one object and every byte is scanned once.
 */
#pragma once

#include "guard/codec/json_parse.h"

struct json_handler {
	/* If set, takes the elements of each document's "items" one by one, before the document itself. */
	int (*item)(void *context, const struct value *item, struct error *err);
	/* May TAKE() the document. */
	int (*document)(void *context, struct document *document, struct error *err);
	void *context;
};

/* Initialise `handler` and `keys`. The rest is private. */
struct json_stream {
	struct json_handler handler;
	enum json_keys keys;

	struct json_piece document, item;
	enum {
		ITEMS_OUTSIDE,
		ITEMS_OPENED,
		ITEMS_WITHIN,
		ITEMS_AFTER_ITEM,
		ITEMS_AFTER_COMMA
	} items;
	unsigned depth, newlines, items_line;
	bool in_string, escaped;
};

int json_stream_feed(struct json_stream *stream, const char *data, size_t size, struct error *err);
/* Fails if the input stopped inside an object. */
int json_stream_finish(const struct json_stream *stream, struct error *err);
/* Frees what it holds; the stream is then ready for new input. */
void json_stream_reset(struct json_stream *stream);
