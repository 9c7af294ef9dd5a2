/* Reads JSON or YAML, whichever it is. Errors give the line and the cause, but not the file's name. */
#pragma once

#include <stdio.h>

#include "guard/codec/json_stream.h"

/* What was found. It is filled in before the handler is first called, except for `empty`. */
struct syntax {
	bool yaml;
	bool empty; /* no document has content; set by document_parse(), which then fails */
};

/* Hands over every document that has content. */
int documents_read(FILE *input, const struct json_handler *handler, struct syntax *syntax, struct error *err);

/* Exactly one document. `syntax` may be NULL. */
int document_parse(const struct buffer *text, struct document *document, struct syntax *syntax,
                   struct error *err);
/* Exactly one document, which must be JSON. */
int document_parse_json(const struct buffer *text, struct document *document, struct error *err);
