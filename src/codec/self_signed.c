/* Makes a self-signed certificate with libcrypto. */
#include "guard/codec/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

/* It is valid for this many seconds either way, so that a step of the clock does no harm. */
#define VALIDITY (24L * 60 * 60)

static bool add_extension(X509 *certificate, int kind, const char *value)
{
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
	bool added = extension && X509_add_ext(certificate, extension, -1);

	X509_EXTENSION_free(extension);
	return added;
}

static bool fill_and_sign(X509 *certificate, EVP_PKEY *key)
{
	X509_NAME *name = X509_get_subject_name(certificate);

	return X509_set_version(certificate, X509_VERSION_3) &&
	       ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
	       X509_gmtime_adj(X509_getm_notBefore(certificate), -VALIDITY) &&
	       X509_gmtime_adj(X509_getm_notAfter(certificate), VALIDITY) &&
	       X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"installer-guard",
	                                  -1, -1, 0) &&
	       X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
	       add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE") &&
	       add_extension(certificate, NID_key_usage, "critical,digitalSignature,keyCertSign") &&
	       add_extension(certificate, NID_ext_key_usage, "serverAuth,clientAuth") &&
	       add_extension(certificate, NID_subject_alt_name, "IP:127.0.0.1") &&
	       X509_sign(certificate, key, EVP_sha256()) > 0;
}

/* Moves what has been written to `memory` into `out`. */
static bool drain(BIO *memory, struct buffer *out)
{
	char *data = NULL;
	long size = BIO_get_mem_data(memory, &data);

	buffer_append(out, data, (size_t)size);
	return BIO_reset(memory) > 0;
}

int self_signed_create(struct buffer *certificate, struct buffer *key, struct error *err)
{
	EVP_PKEY *pair = EVP_EC_gen("P-256");
	X509 *signed_by_itself = X509_new();
	BIO *memory = BIO_new(BIO_s_mem());

	bool made = pair && signed_by_itself && memory && fill_and_sign(signed_by_itself, pair) &&
	            PEM_write_bio_X509(memory, signed_by_itself) && drain(memory, certificate) &&
	            PEM_write_bio_PrivateKey(memory, pair, NULL, NULL, 0, NULL, NULL) && drain(memory, key);

	BIO_free(memory);
	X509_free(signed_by_itself);
	EVP_PKEY_free(pair);
	return made ? 0 : fail(err, FAILURE_GENERAL, "OpenSSL cannot make a certificate");
}
