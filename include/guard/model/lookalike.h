/* Characters in pasted text that cannot be seen, or cannot be told from ASCII. */
#pragma once

#include "guard/base/text.h"

/*
 * Appends the name of the first one in `text` and what to do about it, such as "an en dash (U+2013): type '-'
 * instead". False if there is none.
 */
bool lookalike_describe(const char *text, size_t size, struct buffer *description);
