/* Changes one value in a YAML or JSON text, and keeps the comments, the layout and the encoding. */
#pragma once

#include "guard/base/text.h"

/*
 * Appends `text` to `edited`, with the string `value` under `path`. That is a list of keys up to NULL, which
 * need no quotes in YAML. Mappings that are missing on the way are added. Returns false if no place is found.
 *
 * The edit looks only at the keys as they are written. A merged mapping may override it, so the caller must
 * check that the result reads as it should.
 */
bool yaml_edit_set(const struct buffer *text, const char *const *path, const char *value,
                   struct buffer *edited);
