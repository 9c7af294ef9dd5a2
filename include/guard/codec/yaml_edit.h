/* Changes one value in a YAML or JSON text, and keeps the comments, the layout and the encoding. */
#pragma once

#include "guard/codec/value.h"

/*
 * Appends `text` to `edited`, with the string `value` under `path`. That is a list of keys up to NULL, which
 * need no quotes in YAML. Mappings that are missing on the way are added. Returns false if no place is found.
 *
 * The edit looks only at the keys as they are written. A merged mapping may override it, so the caller must
 * check that the result reads as it should.
 */
bool yaml_edit_set(const struct buffer *text, const char *const *path, const char *value,
                   struct buffer *edited);

enum yaml_edit_kind {
	YAML_EDIT_REPLACE,
	/* The target is a list or, if there is a key, a mapping. */
	YAML_EDIT_APPEND,
	/* The target is an item of a list. */
	YAML_EDIT_REMOVE,
};

struct yaml_edit {
	enum yaml_edit_kind kind;
	const struct value *target;
	const char *key;
	/* The new value, whose keys must need no quotes in YAML. It is written in the style of its
	 * neighbours. */
	const char *json;
};

/*
 * Fills the empty `edited`. `root` is `text` as kubelet_document_parse() reads it, and holds the target.
 * Returns false unless the result reads as it should, as when an alias shares the target with another place.
 */
bool yaml_edit_apply(const struct buffer *text, const struct value *root, const struct yaml_edit *edit,
                     struct buffer *edited);
