/* Converts YAML to JSON as it is read, typing scalars as Kubernetes does and keeping each on its line. */
#pragma once

#include "guard/codec/json_stream.h"

struct yaml_input {
	/* Gives no bytes at the end. */
	int (*read)(void *context, char *data, size_t size, size_t *got, struct error *err);
	void *context;
	bool starts_empty; /* set if the first document has no content */
};

int yaml_to_json(struct yaml_input *input, struct json_stream *stream, struct error *err);

/* Appends the JSON for a scalar that has neither quotes nor a tag, by the rules of YAML 1.1. */
void yaml_resolve_plain(const char *text, struct buffer *json);
