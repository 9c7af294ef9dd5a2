/* Starts the body of a request that creates or updates an object. */
#pragma once

#include "guard/codec/json_write.h"

struct object_header {
	const char *api_version;
	const char *kind;
	const char *namespace;
	const char *name;
};

/* Writes the type and the metadata, and leaves the object open. */
void object_begin(struct json_writer *json, const struct object_header *header);
