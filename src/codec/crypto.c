/* Checksums and base64, from libcrypto. */
#include "guard/codec/crypto.h"

#include <openssl/evp.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

void crypto_start(void)
{
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

struct digest digest_of(const struct buffer *content)
{
	unsigned char bytes[32];
	struct digest digest = {""};

	if (!EVP_Digest(buffer_text(content), content->size, bytes, NULL, EVP_sha256(), NULL))
		return digest;
	for (size_t i = 0; i < sizeof bytes; i++) {
		digest.hex[2 * i] = hex_digits[bytes[i] >> 4];
		digest.hex[2 * i + 1] = hex_digits[bytes[i] & 0xf];
	}
	return digest;
}

int digest_check_available(struct error *err)
{
	if (digest_of(&(struct buffer){0}).hex[0])
		return 0;
	error_set(err, FAILURE_GENERAL, "OpenSSL cannot compute SHA-256, by which we tell manifests apart");
	return fail_advising(
	        err,
	        "Activate a provider of it in OpenSSL's configuration, or run again with OPENSSL_CONF=/dev/null");
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
	return a->hex[0] && strcmp(a->hex, b->hex) == 0;
}

bool digest_parse(const char *text, struct digest *digest)
{
	if (!text || strlen(text) != sizeof digest->hex - 1 || text[strspn(text, hex_digits)])
		return false;
	memcpy(digest->hex, text, sizeof digest->hex);
	return true;
}

bool base64_decode(const char *text, struct buffer *out)
{
	size_t size = strlen(text);
	AUTO_FREE unsigned char *bytes = xcalloc(size + 1, 1);
	EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
	int body = 0, tail = 0;

	if (!context)
		return false;
	EVP_DecodeInit(context);
	/* libcrypto takes a dash for the start of a PEM trailer, and would drop the rest in silence. */
	bool valid = !strchr(text, '-') &&
	             EVP_DecodeUpdate(context, bytes, &body, (const unsigned char *)text, (int)size) >= 0 &&
	             EVP_DecodeFinal(context, bytes + body, &tail) > 0;
	EVP_ENCODE_CTX_free(context);
	if (valid)
		buffer_append(out, bytes, (size_t)body + (size_t)tail);
	return valid;
}

void base64_encode(const struct buffer *bytes, struct buffer *out)
{
	AUTO_FREE unsigned char *text = xcalloc(bytes->size / 3 * 4 + 5, 1);

	EVP_EncodeBlock(text, (const unsigned char *)buffer_text(bytes), (int)bytes->size);
	buffer_puts(out, (const char *)text);
}
