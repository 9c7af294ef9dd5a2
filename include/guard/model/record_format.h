/* Records as JSON. docs/maintainers/formats.md gives the format, which every later release must read. */
#pragma once

#include "guard/model/record.h"

#define RECORD_VERSION 1

/* These leave `parsed` alone on failure. */
int record_from_json(const struct value *root, struct record *parsed, struct error *err);
int record_parse(const struct buffer *text, struct record *parsed, struct error *err);
/* Replaces `text`. */
void record_format(const struct record *record, struct buffer *text);
