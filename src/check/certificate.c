/* libcrypto is stricter than Go in places, so only a missing or wrong signature counts against a chain. */
#include "guard/check/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

void certificates_clear(struct certificates *certificates)
{
	ARRAY_FOREACH (certificate, *certificates)
		X509_free(*certificate);
	ARRAY_CLEAR(*certificates);
}

static void close_bio(BIO **bio)
{
	BIO_free(*bio);
	/* libcurl would take what is left in the queue for an error of its own. */
	ERR_clear_error();
}

/* Without this, libcrypto asks for a password on the terminal. */
static int no_password(char *password, int size, int writing, void *context)
{
	(void)writing, (void)context;
	if (size > 0)
		password[0] = '\0';
	return -1;
}

int certificates_parse(const struct buffer *text, struct certificates *certificates, struct error *err)
{
	static const char start[] = "-----BEGIN CERTIFICATE-----";
	const char *end = buffer_text(text) + text->size;
	const char *block = memmem(buffer_text(text), text->size, start, strlen(start));

	if (text->size == 0)
		return fail(err, FAILURE_INPUT, "is empty");
	if (!block && strstr(text->data, "PRIVATE KEY-----"))
		return fail(err, FAILURE_INPUT, "holds a key, and no certificate");
	if (!block)
		return fail(err, FAILURE_INPUT, "holds no certificate in PEM");

	/* As in Go, a damaged block does not hide those after it. */
	while (block) {
		const char *next = memmem(block + 1, (size_t)(end - block - 1), start, strlen(start));
		AUTO(close_bio) BIO *bio = BIO_new_mem_buf(block, (int)((next ? next : end) - block));
		X509 *certificate = PEM_read_bio_X509(bio, NULL, no_password, NULL);

		if (certificate)
			ARRAY_APPEND(*certificates, certificate);
		block = next;
	}
	if (certificates->count == 0)
		return fail(err, FAILURE_INPUT, "holds a certificate that is damaged or cut short");
	return 0;
}

static msec_t time_of(const ASN1_TIME *time, msec_t otherwise)
{
	struct tm parts;

	if (!ASN1_TIME_to_tm(time, &parts))
		return otherwise;
	return SECONDS(timegm(&parts));
}

static struct validity validity_of(const X509 *certificate)
{
	return (struct validity){.from = time_of(X509_get0_notBefore(certificate), 0),
	                         .until = time_of(X509_get0_notAfter(certificate), NEVER)};
}

struct validity certificate_validity(const struct certificates *certificates)
{
	return validity_of(certificates->items[0]);
}

struct validity authorities_validity(const struct certificates *authorities)
{
	struct validity all = certificate_validity(authorities);

	ARRAY_FOREACH (authority, *authorities) {
		struct validity one = validity_of(*authority);

		all = (struct validity){.from = earlier(all.from, one.from),
		                        .until = later(all.until, one.until)};
	}
	return all;
}

int certificate_matches_key(const struct certificates *certificates, const struct buffer *key, bool *matches,
                            struct error *err)
{
	AUTO(close_bio) BIO *bio = BIO_new_mem_buf(buffer_text(key), (int)key->size);
	EVP_PKEY *parsed = PEM_read_bio_PrivateKey(bio, NULL, no_password, NULL);

	if (!parsed && strstr(buffer_text(key), "ENCRYPTED"))
		return fail(err, FAILURE_INPUT, "holds a key that needs a password");
	if (!parsed && strstr(buffer_text(key), "PRIVATE KEY-----"))
		return fail(err, FAILURE_INPUT, "holds a key that is damaged or cut short");
	if (!parsed)
		return fail(err, FAILURE_INPUT, "holds no private key in PEM");
	*matches = X509_check_private_key(certificates->items[0], parsed) == 1;
	EVP_PKEY_free(parsed);
	return 0;
}

/* The key of one block of PEM, which may hold a public key, a private one or a certificate. */
static EVP_PKEY *key_in(const char *block, size_t size)
{
	AUTO(close_bio) BIO *bio = BIO_new_mem_buf(block, (int)size);

	if (memmem(block, size, "PRIVATE KEY-----", strlen("PRIVATE KEY-----")))
		return PEM_read_bio_PrivateKey(bio, NULL, no_password, NULL);
	if (!after_prefix(block, "-----BEGIN CERTIFICATE-----"))
		return PEM_read_bio_PUBKEY(bio, NULL, no_password, NULL);

	X509 *certificate = PEM_read_bio_X509(bio, NULL, no_password, NULL);
	EVP_PKEY *key = X509_get_pubkey(certificate);
	X509_free(certificate);
	return key;
}

bool key_is_foreign(const struct buffer *key, const struct buffer *verifiers)
{
	EVP_PKEY *signer = key_in(buffer_text(key), key->size);
	const char *block = strstr(buffer_text(verifiers), "-----BEGIN ");
	bool is_foreign = signer && block;

	while (is_foreign && block) {
		const char *next = strstr(block + 1, "-----BEGIN ");
		EVP_PKEY *verifier = key_in(block, next ? (size_t)(next - block) : strlen(block));

		is_foreign = verifier && EVP_PKEY_eq(signer, verifier) != 1;
		EVP_PKEY_free(verifier);
		block = next;
	}
	EVP_PKEY_free(signer);
	ERR_clear_error();
	return is_foreign;
}

static bool is_foreign_to(const struct certificates *certificates, X509 *authority)
{
	X509_STORE *store = X509_STORE_new();
	X509_STORE_CTX *context = X509_STORE_CTX_new();
	STACK_OF(X509) *chain = sk_X509_new_null();
	int problem = X509_V_OK;

	for (size_t i = 1; i < certificates->count; i++)
		sk_X509_push(chain, certificates->items[i]);
	if (store && context && X509_STORE_add_cert(store, authority) &&
	    X509_STORE_CTX_init(context, store, certificates->items[0], chain)) {
		X509_STORE_CTX_set_flags(context, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME);
		if (X509_verify_cert(context) != 1)
			problem = X509_STORE_CTX_get_error(context);
	}
	X509_STORE_CTX_free(context);
	X509_STORE_free(store);
	sk_X509_free(chain);
	ERR_clear_error();

	switch (problem) {
	case X509_V_ERR_CERT_SIGNATURE_FAILURE:
	case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
	case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
	case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
	case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
	case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
		return true;
	default:
		return false;
	}
}

/* While an authority is rotated, the old and the new one have the same name, and libcrypto would try only
 * the first. So each is asked alone. */
bool certificate_is_foreign(const struct certificates *certificates, const struct certificates *authorities)
{
	ARRAY_FOREACH (authority, *authorities)
		if (!is_foreign_to(certificates, *authority))
			return false;
	return true;
}

bool certificate_is_for_servers(const struct certificates *certificates)
{
	return X509_get_extended_key_usage(certificates->items[0]) & (XKU_SSL_SERVER | XKU_ANYEKU);
}

bool certificate_is_for_clients(const struct certificates *certificates)
{
	return X509_get_extended_key_usage(certificates->items[0]) & (XKU_SSL_CLIENT | XKU_ANYEKU);
}

bool certificate_names(const struct certificates *certificates, const char *host)
{
	X509 *leaf = certificates->items[0];
	size_t length = strlen(host) - has_suffix(host, ".");

	return X509_check_ip_asc(leaf, host, 0) == 1 ||
	       X509_check_host(leaf, host, length, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) == 1;
}
