/* The fields of a v1 Pod and their types, as the API's OpenAPI document gives them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum schema_type {
	SCHEMA_STRING,
	SCHEMA_BOOLEAN,
	SCHEMA_INT32,
	SCHEMA_INT64,
	SCHEMA_INT_OR_STRING,
	SCHEMA_QUANTITY,
	SCHEMA_TIME,
	SCHEMA_OBJECT,
	SCHEMA_ANY,
};

enum schema_shape {
	SCHEMA_ONE,
	SCHEMA_LIST,
	SCHEMA_MAP,
};

struct schema_field {
	const char *name;
	enum schema_shape shape;
	enum schema_type type;              /* of the field, or of each entry of a list or a map */
	const struct schema_field *members; /* of an object, up to one with no name */
	const char *const *choices;         /* of an enumeration, up to NULL */
	bool required;
	/* The minor versions of Kubernetes that added it and dropped it. Zero if none that we know did. */
	int since, until;
};

extern const struct schema_field pod_schema;
