/* The encodings in which YAML may be saved: UTF-8, and UTF-16 with a byte order mark. */
#pragma once

#include "guard/base/buffer.h"

#define BYTE_ORDER_MARK "\ufeff"

/* "UTF-16LE", "UTF-16BE" or "UTF-8". */
const char *encoding_of(const struct buffer *text);
/* Appends `text` in another encoding, with its byte order mark if it has one. False if it is malformed. */
bool encoding_convert(const struct buffer *text, const char *from, const char *to, struct buffer *out);
