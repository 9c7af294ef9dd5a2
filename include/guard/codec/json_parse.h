/* Reads the text of one JSON object into values. */
#pragma once

#include "guard/codec/value.h"

enum json_keys {
	JSON_KEYS_TRUSTED,
	JSON_KEYS_UNIQUE, /* a repeated key is an error: it is what two files pasted together look like */
	JSON_KEYS_MERGED, /* likewise, and YAML's "<<" is resolved */
};

/* The text of one object, as far as it has come. */
struct json_piece {
	struct buffer text;
	size_t separators;
	unsigned first_line;
	size_t gap_at;      /* where its items were cut out, */
	unsigned gap_lines; /* and how many lines they took */
};

/* Reads a whole piece, and takes its text. Only the stream calls it, once it has checked the depth. */
int json_piece_parse(struct json_piece *piece, enum json_keys keys, struct document *document,
                     struct error *err);
