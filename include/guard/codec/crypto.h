/* Checksums and base64, from libcrypto. */
#pragma once

#include "guard/base/buffer.h"

/* Call it before libcurl starts. It spares the exit a teardown that takes a millisecond and helps no one. */
void crypto_start(void);

/* SHA-256 in hexadecimal. Zero is "no content", which equals nothing. */
struct digest {
	char hex[65];
};

/* Fails if OpenSSL is configured with no provider of SHA-256. Call it before you rely on digest_of(). */
int digest_check_available(struct error *err);
/* Zero if SHA-256 fails. */
struct digest digest_of(const struct buffer *content);
/* False if either is zero. */
bool digest_equal(const struct digest *a, const struct digest *b);
/* Returns whether `text`, which may be NULL, is a digest. */
bool digest_parse(const char *text, struct digest *digest);

/* Both append. Decoding allows line breaks. */
bool base64_decode(const char *text, struct buffer *out);
void base64_encode(const struct buffer *bytes, struct buffer *out);
