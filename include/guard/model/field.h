/*
 * A Pod as the kubelet holds it once it is decoded: only the fields that it knows, each with its line and its
 * path. As in Go, a field that is absent reads as zero or as empty, so no lookup gives NULL.
 */
#pragma once

#include "guard/base/text.h"
#include "guard/model/pod_schema.h"

struct field {
	struct arena *arena;               /* owns the whole tree */
	const struct schema_field *schema; /* NULL if it is absent, or unknown */
	const struct field *parent, *first, *next;
	const char *key; /* NULL for an item of a list, */
	unsigned index;  /* which has this instead */
	unsigned line;   /* of an absent field, its parent's */
	const char *text;
	int64_t number;
	bool present;
	bool is_number; /* rather than a string, for the types that may be either */
	bool malformed; /* its value had the wrong type, and was left out */
};

#define FIELD_FOREACH(child, parent)                                                                         \
	for (const struct field *child = (parent)->first; child; child = child->next)

/* A new, absent field that is not yet linked into its parent. */
struct field *field_new(const struct field *parent, const char *key);

/* A member. If it is absent, a stand-in that has the path and the line where it belongs. */
const struct field *field_get(const struct field *object, const char *key);
bool field_has(const struct field *object, const char *key);
const char *field_text(const struct field *object, const char *key);
int64_t field_number(const struct field *object, const char *key);
bool field_is_true(const struct field *object, const char *key);
/* Unlike !field_is_true(), this needs the member to be there. */
bool field_is_false(const struct field *object, const char *key);
size_t field_count(const struct field *parent);

/* Appends a path such as spec.containers[0].image. */
void field_path(const struct field *field, struct buffer *path);

/* Finds fields by a name in logarithmic time. Zero is an empty index. */
struct field_index {
	void *tree;
};

/* Files `field` under `name`, which is borrowed, and returns NULL; or returns the field that has the name. */
const struct field *field_index_add(struct field_index *index, const char *name, const struct field *field);
/* NULL if there is none. */
const struct field *field_index_find(const struct field_index *index, const char *name);
void field_index_clear(struct field_index *index);
