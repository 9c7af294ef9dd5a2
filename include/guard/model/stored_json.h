/* What all the files among our records have in common: each is one JSON object with a format `version`. */
#pragma once

#include "guard/codec/document.h"

/* Refuses any format version but this one. Leaves `document` alone on failure. */
int stored_json_parse(const struct buffer *text, int version, struct document *document, struct error *err);
