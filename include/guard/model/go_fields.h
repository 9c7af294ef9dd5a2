/* The fields of a v1 Pod as Go declares them (k8s.io/api 0.36), in the order in which it writes them. */
#pragma once

#include "guard/model/pod_schema.h"

struct go_field {
	const char *name;
	enum schema_shape shape;
	enum schema_type type;          /* of the field, or of each entry of a list or a map */
	const struct go_field *members; /* of an object, up to one with no name */
	/* Go tells its zero from its absence, and so writes a zero that was given. */
	bool is_pointer;
	/* It is written even if it is empty or was left out. */
	bool is_always_written;
};

extern const struct go_field go_pod;
