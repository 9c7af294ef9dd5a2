/* The one form that JSON and YAML are read into. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"

enum value_type {
	VALUE_NULL,
	VALUE_BOOL,
	VALUE_NUMBER,
	VALUE_STRING,
	VALUE_ARRAY,
	VALUE_OBJECT
};

struct value {
	enum value_type type;
	unsigned line;
	const char *key;  /* in an object */
	const char *text; /* of a scalar; it may hold NULs, and one follows it */
	size_t size;
	struct value *first, *next;
};

/* Owns a tree of values. */
struct document {
	struct value *root;
	char *text;
};

void document_clear(struct document *document);

#define VALUE_FOREACH(child, parent)                                                                         \
	for (const struct value *child = value_first(parent); child; child = child->next)

static inline const struct value *value_first(const struct value *parent)
{
	return parent ? parent->first : NULL;
}

/* A member of an object. As in Kubernetes, null is the same as absent. Accepts NULL. */
const struct value *value_get(const struct value *object, const char *key);
/* A member's text, or NULL unless it is a scalar. */
const char *value_text(const struct value *object, const char *key);
size_t value_count(const struct value *parent);
void value_remove(struct value *object, const char *key);
const char *value_type_name(enum value_type type);

/*
 * Reads members by type. An absent one gives zero or NULL. So does one of the wrong type, and the first of
 * those is kept for reader_finish(), so that a run of reads needs one check.
 */
struct reader {
	struct arena *arena; /* receives the strings */
	const struct value *wrong;
	const char *expected;
};

const struct value *read_object(struct reader *reader, const struct value *parent, const char *key);
/* An array whose items all have the type. */
const struct value *read_array(struct reader *reader, const struct value *parent, const char *key,
                               enum value_type item_type);
/* Any scalar: YAML that a person typed leaves numbers unquoted. An empty string gives NULL. */
const char *read_string(struct reader *reader, const struct value *parent, const char *key);
const char *read_scalar(struct reader *reader, const struct value *value);
int64_t read_integer(struct reader *reader, const struct value *parent, const char *key);
bool read_bool(struct reader *reader, const struct value *parent, const char *key);
msec_t read_timestamp(struct reader *reader, const struct value *parent, const char *key);
void reader_reject(struct reader *reader, const struct value *value, const char *expected);
int reader_finish(const struct reader *reader, struct error *err);
