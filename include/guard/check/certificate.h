/* Reads certificates and keys in PEM, and judges them as a program in Go would. */
#pragma once

#include <openssl/x509.h>

#include "guard/base/clock.h"
#include "guard/base/text.h"

/* The certificates of one file: a leaf and then its chain, or a bundle of authorities. Zero is empty. */
struct certificates {
	X509 **items;
	size_t count;
};

/* Fails if the text has none that can be read. The message goes on from the file's name: "is empty". */
int certificates_parse(const struct buffer *text, struct certificates *certificates, struct error *err);
void certificates_clear(struct certificates *certificates);

/* On the wall clock. */
struct validity {
	msec_t from, until;
};

/* Of the leaf. */
struct validity certificate_validity(const struct certificates *certificates);
/* A bundle is of use for as long as any of its authorities is. */
struct validity authorities_validity(const struct certificates *authorities);

/* Whether the key is the leaf's. It fails, with a message like the above, if the text has no key. */
int certificate_matches_key(const struct certificates *certificates, const struct buffer *key, bool *matches,
                            struct error *err);

/* Whether it is certain that none of the keys and certificates in `verifiers` belongs to the private key. */
bool key_is_foreign(const struct buffer *key, const struct buffer *verifiers);

/* Whether it is certain that none of the authorities vouches for the leaf. Dates do not count here. */
bool certificate_is_foreign(const struct certificates *certificates, const struct certificates *authorities);
/* Whether the leaf's extended key usage lets a server present it, or a client. */
bool certificate_is_for_servers(const struct certificates *certificates);
bool certificate_is_for_clients(const struct certificates *certificates);
/* Whether the leaf is valid for a host name or an IP address. */
bool certificate_names(const struct certificates *certificates, const char *host);
