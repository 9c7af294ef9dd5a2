#pragma once

#include "guard/base/buffer.h"

/* Call it before libcurl starts. It spares the exit a teardown that takes a millisecond and helps no one. */
void crypto_start(void);

/* SHA-256 in hexadecimal. Zero is "no content", which equals nothing. */
struct digest {
	char hex[65];
};

struct digest digest_of(const struct buffer *content);
bool digest_equal(const struct digest *a, const struct digest *b);
bool digest_parse(const char *text, struct digest *digest);

/* Both append. Decoding allows line breaks. */
bool base64_decode(const char *text, struct buffer *out);
void base64_encode(const struct buffer *bytes, struct buffer *out);
