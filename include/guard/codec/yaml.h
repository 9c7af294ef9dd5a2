/* Converts YAML to JSON as it is read, typing scalars as Kubernetes does and keeping each on its line. */
#pragma once

#include "guard/codec/json_stream.h"
#include "guard/codec/quirk.h"

struct yaml_input {
	/* Gives no bytes at the end. */
	int (*read)(void *context, char *data, size_t size, size_t *got, struct error *err);
	void *context;
	/* If set, reads the first document only, as the kubelet does, and lists where that differs from
	 * libyaml. */
	struct quirks *quirks;
};

/* Feeds `stream` every document that has content. Errors give the line and the cause. */
int yaml_to_json(struct yaml_input *input, struct json_stream *stream, struct error *err);
