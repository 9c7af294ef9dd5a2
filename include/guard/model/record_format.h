/* Records as JSON. docs/disk.md gives the format, which every later release must read. */
#pragma once

#include "guard/model/record.h"

#define RECORD_VERSION 1

/* Leaves `parsed` alone on failure. */
int record_parse(const struct buffer *text, struct record *parsed, struct error *err);
/* Replaces `text`. */
void record_format(const struct record *record, struct buffer *text);
/* Parses any of our files, and refuses a format version that we do not know. */
int record_document_parse(const struct buffer *text, struct document *document, struct error *err);
