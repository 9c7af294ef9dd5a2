/* What a kube-apiserver can read and what it writes, by its EncryptionConfiguration. */
#pragma once

#include "guard/check/node_view.h"
#include "guard/codec/crypto.h"
#include "guard/etcd/client.h"

/* How an encrypted value in etcd starts. */
#define ENCRYPTED "k8s:enc:"

/* The providers whose keys are in the configuration itself. The list ends with NULL. */
extern const char *const providers_with_keys[];
/* Whether one of those takes a secret of so many bytes. */
bool provider_takes_key(const char *provider, size_t size);

/* One provider's key for one resource. */
struct storage_key {
	/* As the configuration names it, such as "secrets", "deployments.apps" or "*.*". */
	const char *resource;
	/* How a value that it has written starts. NULL for the provider "identity", which encrypts nothing.
	 */
	const char *prefix;
	/* "cbc" or "gcm" if it is a key for AES. */
	const char *aes_mode;
	struct buffer secret;
};

enum keyring_state {
	/* We cannot see the flags or the file. */
	KEYRING_UNKNOWN,
	/* The server would not start with it. */
	KEYRING_INVALID,
	KEYRING_VALID,
};

/* A server with no configuration has a valid keyring with no keys. */
struct keyring {
	struct arena arena;
	enum keyring_state state;
	/* Why it is not valid. This never quotes the file. */
	const char *problem;
	/* Of the file, if there is one. */
	struct digest digest;
	/* In the configuration's order, so the first for a resource is the one that writes. */
	ARRAY(struct storage_key) keys;
};

/* `side_files` may be NULL. They count in place of the files on the host. */
struct keyring keyring_of(const struct component *api_server, const struct bundle_files *side_files);
void keyring_clear(struct keyring *ring);
/* Whether both come from the same text, or from none. */
bool keyring_equal(const struct keyring *a, const struct keyring *b);

/* Adds where the ring's resources lie in etcd, below the server's --etcd-prefix. "" is everywhere. */
void keyring_add_places(const struct keyring *ring, struct strings *places);
/* Whether the server can read a value. `path` is its key in etcd, after the --etcd-prefix and a slash. */
bool keyring_reads(const struct keyring *ring, const char *path, const struct etcd_entry *entry);
/* Whether `reader` can read whatever `writer` might write. */
bool keyring_covers(const struct keyring *reader, const struct keyring *writer);
/* Appends how a value is stored, as "with the aescbc key first" or "with no encryption". */
void describe_encryption(const struct etcd_entry *entry, struct buffer *out);
