/* Decides whether a YAML scalar is null, a truth value, a number or a string. */
#pragma once

#include "guard/base/buffer.h"

/* Appends the JSON for a scalar that has neither quotes nor a tag, by the rules of YAML 1.1. */
void yaml_resolve_plain(const char *text, struct buffer *json);
