/* The fields of a v1 Pod and their types, as Go declares them and in its order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The minor version of Kubernetes up to which the table has every field and value. */
#define SCHEMA_NEWEST 37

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
	/* Go tells its zero from its absence, and so writes a zero that was given. */
	bool is_pointer;
	/* Go writes it even if it is empty or was left out. */
	bool is_always_written;
	/* The minor versions of Kubernetes that added it and dropped it. Zero if none that we know did. */
	int since, until;
};

extern const struct schema_field pod_schema;
