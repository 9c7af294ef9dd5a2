/* A value in etcd starts with "k8s:enc:PROVIDER:VERSION:NAME:" if it is encrypted, so it names its key. */
#include "guard/check/keyring.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/param.h>

enum {
	AES_BLOCK = 16,
	GCM_NONCE = 12,
};

/* The resources whose place in etcd is not their name. */
static const struct {
	const char *resource, *place;
} odd_places[] = {
        {"nodes", "minions/"},
        {"replicationcontrollers", "controllers/"},
        {"ingresses", "ingress/"},
        {"services", "services/specs/"},
        {"endpoints", "services/endpoints/"},
};

static const char *const core_resources[] = {
        "configmaps",
        "endpoints",
        "events",
        "limitranges",
        "masterleases",
        "namespaces",
        "nodes",
        "persistentvolumeclaims",
        "persistentvolumes",
        "pods",
        "podtemplates",
        "ranges",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "serviceaccounts",
        "services",
        NULL,
};

const char *const providers_with_keys[] = {"aescbc", "aesgcm", "secretbox", NULL};

bool provider_takes_key(const char *provider, size_t size)
{
	return size == 32 || (after_prefix(provider, "aes") && (size == 16 || size == 24));
}

static void add_keys(struct keyring *ring, const char *resource, const char *provider,
                     const struct value *settings)
{
	VALUE_FOREACH (listed, value_get(settings, "keys")) {
		const char *name = text_or(value_text(listed, "name"), "");
		struct storage_key key = {
		        .resource = resource,
		        .prefix = arena_format(&ring->arena, ENCRYPTED "%s:v1:%s:", provider, name),
		        .aes_mode = after_prefix(provider, "aes"),
		};
		bool is_base64 = base64_decode(text_or(value_text(listed, "secret"), ""), &key.secret);

		ARRAY_APPEND(ring->keys, key);
		if (is_base64 && provider_takes_key(provider, key.secret.size))
			continue;
		ring->state = KEYRING_INVALID;
		ring->problem = "kube-apiserver would not start with one of its keys";
	}
}

static void add_provider(struct keyring *ring, const char *resource, const struct value *provider)
{
	const struct value *kms = value_get(provider, "kms");

	for (const char *const *name = providers_with_keys; *name; name++)
		add_keys(ring, resource, *name, value_get(provider, *name));
	if (value_get(provider, "identity"))
		ARRAY_APPEND(ring->keys, (struct storage_key){.resource = resource});
	if (kms) {
		const char *prefix = arena_format(
		        &ring->arena, ENCRYPTED "kms:%s:%s:", text_or(value_text(kms, "apiVersion"), "v1"),
		        text_or(value_text(kms, "name"), ""));

		ARRAY_APPEND(ring->keys, (struct storage_key){.resource = resource, .prefix = prefix});
	}
}

struct keyring keyring_of(const struct component *api_server, const struct bundle_files *side_files)
{
	const char *path = component_flag(api_server, "encryption-provider-config");
	struct keyring ring = {.problem = "the manifest does not show its flags"};

	if (api_server->program != PROGRAM_API_SERVER || api_server->launch == LAUNCH_HIDDEN)
		return ring;
	if (is_empty(path))
		return (struct keyring){.state = KEYRING_VALID};

	AUTO(node_file_clear)
	struct node_file file =
	        node_file_find(&(struct node_view){.side_files = side_files}, api_server, path);
	AUTO(document_clear) struct document document = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	struct error problem = {0};

	if (node_file_read(&file, &text, &problem) < 0) {
		ring.problem = arena_strdup(&ring.arena, problem.message);
		return ring;
	}
	ring.digest = digest_of(&text);
	/* The server's reader of YAML takes a few things that ours does not, so this is no proof. */
	if (document_parse(&text, &document, NULL, &problem) < 0 ||
	    !value_first(value_get(document.root, "resources"))) {
		ring.problem = arena_format(&ring.arena,
		                            "%s is not an EncryptionConfiguration that we can read", path);
		return ring;
	}

	ring.state = KEYRING_VALID;
	ring.problem = NULL;
	VALUE_FOREACH (entry, value_get(document.root, "resources"))
		VALUE_FOREACH (resource, value_get(entry, "resources"))
			VALUE_FOREACH (provider, value_get(entry, "providers"))
				add_provider(&ring, arena_strdup(&ring.arena, text_or(resource->text, "")),
				             provider);
	return ring;
}

void keyring_clear(struct keyring *ring)
{
	ARRAY_FOREACH (key, ring->keys)
		buffer_clear(&key->secret);
	ARRAY_CLEAR(ring->keys);
	arena_clear(&ring->arena);
}

bool keyring_equal(const struct keyring *a, const struct keyring *b)
{
	return a->state == b->state && streq(a->digest.hex, b->digest.hex);
}

/* A kind of object. etcd does not show the group of a built-in one, so that may be unknown. */
struct resource {
	char name[256], group[256];
	bool has_unknown_group;
};

static struct resource resource_named(const char *text)
{
	struct resource resource = {0};

	snprintf(resource.name, sizeof resource.name, "%.*s", (int)strcspn(text, "."), text);
	snprintf(resource.group, sizeof resource.group, "%s",
	         text_or(after_prefix(strchr(text, '.'), "."), ""));
	return resource;
}

/* A custom resource lies under GROUP/NAME/, and a built-in one under NAME/. */
static struct resource resource_at(const char *path)
{
	struct resource resource = {0};
	size_t length = strcspn(path, "/");

	if (memchr(path, '.', length) && path[length]) {
		snprintf(resource.group, sizeof resource.group, "%.*s", (int)length, path);
		path += length + 1;
	}
	snprintf(resource.name, sizeof resource.name, "%.*s", (int)strcspn(path, "/"), path);
	if (resource.group[0])
		return resource;

	for (size_t i = 0; i < LENGTH_OF(odd_places); i++)
		if (after_prefix(path, odd_places[i].place))
			snprintf(resource.name, sizeof resource.name, "%s", odd_places[i].resource);
	resource.has_unknown_group = !is_one_of(resource.name, core_resources);
	return resource;
}

void keyring_add_places(const struct keyring *ring, struct strings *places)
{
	ARRAY_FOREACH (key, ring->keys) {
		const struct resource resource = resource_named(key->resource);
		AUTO_FREE char *built_in = xformat("%s/", resource.name);
		AUTO_FREE char *custom = xformat("%s/%s/", resource.group, resource.name);

		for (size_t i = 0; i < LENGTH_OF(odd_places); i++)
			if (streq(resource.name, odd_places[i].resource))
				string_replace(&built_in, odd_places[i].place);
		strings_add_once(places, streq(resource.name, "*") ? "" : built_in);
		if (resource.group[0] && !streq(resource.name, "*"))
			strings_add_once(places, custom);
	}
}

/* How a key's resource fits an object. Only the keys that fit best are used, as in the server. */
enum fit {
	FIT_NONE,
	/* It is for all of a built-in group, which may or may not be the object's. */
	FIT_PERHAPS,
	FIT_ANY_GROUP,
	FIT_GROUP,
	FIT_NAME,
};

static enum fit fit_of(const struct storage_key *key, const struct resource *object)
{
	const struct resource named = resource_named(key->resource);
	bool is_built_in =
	        named.group[0] && (!strchr(named.group, '.') || has_suffix(named.group, ".k8s.io"));
	bool is_wildcard = streq(named.name, "*");

	if (is_wildcard && streq(named.group, "*"))
		return FIT_ANY_GROUP;
	if (!is_wildcard && !streq(named.name, object->name))
		return FIT_NONE;
	if (object->has_unknown_group ? !is_built_in : !streq(named.group, object->group))
		return FIT_NONE;
	if (!is_wildcard)
		return FIT_NAME;
	return object->has_unknown_group ? FIT_PERHAPS : FIT_GROUP;
}

/* FIT_NONE if the object is certainly or perhaps stored with no encryption. */
static enum fit best_fit(const struct keyring *ring, const struct resource *object)
{
	enum fit best = FIT_NONE;

	ARRAY_FOREACH (key, ring->keys) {
		enum fit fit = fit_of(key, object);

		if (fit > best && fit != FIT_PERHAPS)
			best = fit;
	}
	return best;
}

static bool starts_with(const struct etcd_entry *entry, const char *prefix)
{
	return entry->value_size >= strlen(prefix) && memcmp(entry->value, prefix, strlen(prefix)) == 0;
}

/* An object is stored as protobuf or CBOR, which start with a mark, or as text. */
static bool starts_an_object(const unsigned char block[AES_BLOCK])
{
	if (memcmp(block, "k8s\0", 4) == 0 || memcmp(block, "\xd9\xd9\xf7", 3) == 0)
		return true;
	for (size_t i = 0; i < AES_BLOCK; i++)
		if (!isprint(block[i]) && !isspace(block[i]))
			return false;
	return true;
}

/* A key may be given another secret under its old name. One block shows that, and gives nothing away. */
static bool secret_fits(const struct storage_key *key, const unsigned char *data, size_t size)
{
	AUTO_FREE char *name = xformat("aes-%zu-%s", key->secret.size * 8, key->aes_mode);
	const EVP_CIPHER *cipher = EVP_get_cipherbyname(name);
	size_t vector = streq(key->aes_mode, "gcm") ? GCM_NONCE : AES_BLOCK;
	unsigned char block[2 * AES_BLOCK];
	int length = 0;

	if (size < vector + AES_BLOCK)
		return false;

	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	bool has_decrypted =
	        context && cipher &&
	        EVP_DecryptInit_ex(context, cipher, NULL, (const unsigned char *)key->secret.data, data) &&
	        EVP_CIPHER_CTX_set_padding(context, 0) &&
	        EVP_DecryptUpdate(context, block, &length, data + vector, AES_BLOCK);
	EVP_CIPHER_CTX_free(context);
	return !has_decrypted || length < AES_BLOCK || starts_an_object(block);
}

static bool key_reads(const struct storage_key *key, const struct etcd_entry *entry)
{
	if (!key->prefix)
		return !starts_with(entry, ENCRYPTED);
	if (!starts_with(entry, key->prefix))
		return false;

	size_t skipped = strlen(key->prefix);
	return !key->aes_mode ||
	       secret_fits(key, (const unsigned char *)entry->value + skipped, entry->value_size - skipped);
}

bool keyring_reads(const struct keyring *ring, const char *path, const struct etcd_entry *entry)
{
	const struct resource object = resource_at(path);
	enum fit best = best_fit(ring, &object);

	if (ring->state != KEYRING_VALID)
		return false;
	ARRAY_FOREACH (key, ring->keys) {
		enum fit fit = fit_of(key, &object);
		bool applies = fit == FIT_PERHAPS ? best != FIT_NAME : fit == best && fit != FIT_NONE;

		if (applies && key_reads(key, entry))
			return true;
	}
	return best == FIT_NONE && !starts_with(entry, ENCRYPTED);
}

static bool covers_resource(const struct keyring *reader, const struct keyring *writer, const char *name)
{
	const struct resource object = resource_named(name);
	const struct storage_key identity = {0}, *written = &identity;
	enum fit writers = best_fit(writer, &object), readers = best_fit(reader, &object);

	ARRAY_FOREACH (key, writer->keys)
		if (written == &identity && writers != FIT_NONE && fit_of(key, &object) == writers)
			written = key;
	if (readers == FIT_NONE)
		return !written->prefix;
	ARRAY_FOREACH (key, reader->keys)
		if (fit_of(key, &object) == readers && streq(key->prefix, written->prefix) &&
		    buffer_equal(&key->secret, &written->secret))
			return true;
	return false;
}

bool keyring_covers(const struct keyring *reader, const struct keyring *writer)
{
	bool covers = reader->state == KEYRING_VALID && writer->state == KEYRING_VALID;

	ARRAY_FOREACH (key, writer->keys)
		covers &= covers_resource(reader, writer, key->resource);
	ARRAY_FOREACH (key, reader->keys)
		covers &= covers_resource(reader, writer, key->resource);
	return covers;
}

void describe_encryption(const struct etcd_entry *entry, struct buffer *out)
{
	AUTO_FREE char *start = xformat("%.*s", (int)MIN(entry->value_size, 200), entry->value);
	char provider[16], name[101];

	if (!starts_with(entry, ENCRYPTED))
		buffer_puts(out, "with no encryption");
	else if (sscanf(start, ENCRYPTED "%15[a-z]:%*[v0-9]:%100[^:]", provider, name) == 2)
		buffer_printf(out, "with the %s key %s", provider, name);
	else
		buffer_puts(out, "with a key that it does not name");
}
