/* Reads etcd's addresses and credentials from the flags of etcd and of kube-apiserver. */
#include "guard/etcd/access.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guard/node/control_plane.h"

/* The flags that name an authority, a certificate and its key. */
static const char *const SERVER_FLAGS[] = {"trusted-ca-file", "cert-file", "key-file"};
static const char *const PEER_FLAGS[] = {"peer-trusted-ca-file", "peer-cert-file", "peer-key-file"};
static const char *const PEER_CLIENT_FLAGS[] = {"peer-trusted-ca-file", "peer-client-cert-file",
                                                "peer-client-key-file"};
static const char *const API_SERVER_FLAGS[] = {"etcd-cafile", "etcd-certfile", "etcd-keyfile"};

const char *etcd_url_authority(const char *url)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]";
	const char *authority = after_prefix(url, "https://") ?: after_prefix(url, "http://");

	if (is_empty(authority) || authority[strspn(authority, allowed)] || strlen(authority) > 300)
		return NULL;
	return authority;
}

/* Returns why the files cannot be used, or NULL. */
static const char *read_credentials(struct arena *arena, const struct component *component,
                                    const char *const flags[3], struct grpc_credentials *credentials)
{
	const char **files[] = {&credentials->authority_file, &credentials->certificate_file,
	                        &credentials->key_file};

	for (size_t i = 0; i < LENGTH_OF(files); i++) {
		const char *value = component_flag(component, flags[i]);
		AUTO_FREE char *path = component_host_path(component, value);
		struct stat status;

		if (is_empty(value))
			continue;
		if (!path)
			return arena_format(arena, "--%s names %s, which is not on the host", flags[i],
			                    value);
		if (stat(path, &status) < 0 || access(path, R_OK) < 0)
			return arena_format(arena, "cannot read %s: %s", path, strerror(errno));
		/* libcurl would wait for ever on a pipe. */
		if (!S_ISREG(status.st_mode))
			return arena_format(arena, "%s is not a regular file", path);
		*files[i] = arena_strdup(arena, path);
	}
	return NULL;
}

/* The items of a flag, in the form in which we dial them. Those that we cannot dial are left out. */
static void read_urls(const struct component *component, const char *flag, struct strings *urls)
{
	AUTO(strings_clear) struct strings items = {0};

	component_flag_items(component, flag, &items);
	ARRAY_FOREACH (item, items) {
		AUTO(buffer_clear) struct buffer url = {0};
		/* In --initial-cluster, a member's name comes first. */
		const char *start = after_prefix(strchr(*item, '='), "=") ?: *item;

		buffer_puts(&url, start + strspn(start, " "));
		if (has_suffix(url.data, "/"))
			buffer_truncate(&url, url.size - 1);
		buffer_replace_all(&url, "//0.0.0.0:", "//127.0.0.1:");
		buffer_replace_all(&url, "//[::]:", "//127.0.0.1:");
		if (etcd_url_authority(url.data))
			strings_add_once(urls, url.data);
	}
}

static void add_endpoint(struct etcd_access *access, const char *url, enum etcd_source source,
                         struct grpc_credentials credentials)
{
	const struct etcd_endpoint endpoint = {
	        .url = arena_strdup(&access->arena, url),
	        .source = source,
	        .credentials = credentials,
	};

	ARRAY_APPEND(access->endpoints, endpoint);
}

static void add_endpoints(struct etcd_access *access, const struct component *component,
                          const struct strings *urls, enum etcd_source source)
{
	const char *const *flags = source == ETCD_USED_BY_API_SERVER ? API_SERVER_FLAGS : SERVER_FLAGS;
	struct grpc_credentials credentials = {0};
	const char *problem = read_credentials(&access->arena, component, flags, &credentials);

	ARRAY_FOREACH (url, *urls) {
		if (problem && after_prefix(*url, "https:"))
			access->problem = access->problem ?: problem;
		else
			add_endpoint(access, *url, source, credentials);
	}
}

static int64_t read_quota(const struct component *etcd)
{
	int64_t quota = strtoll(text_or(component_flag(etcd, "quota-backend-bytes"), "0"), NULL, 0);

	if (quota == 0)
		return ETCD_DEFAULT_QUOTA;
	return quota < 0 ? 0 : quota;
}

static void add_member(struct etcd_access *access, const struct component *etcd)
{
	AUTO(strings_clear) struct strings listened = {0}, advertised = {0}, others = {0}, initial = {0};

	read_urls(etcd, "listen-client-urls", &listened);
	read_urls(etcd, "advertise-client-urls", &advertised);
	if (listened.count == 0 && advertised.count == 0)
		return;
	ARRAY_FOREACH (url, listened)
		if (!strings_contain(&advertised, *url))
			strings_add(&others, *url);
	add_endpoints(access, etcd, &others, ETCD_LISTENED_ON);
	add_endpoints(access, etcd, &advertised, ETCD_ADVERTISED);

	access->has_member = true;
	access->name = arena_strdup(&access->arena, text_or(component_flag(etcd, "name"), "default"));
	access->quota = read_quota(etcd);

	read_urls(etcd, "initial-advertise-peer-urls", &access->peer_urls);
	read_urls(etcd, "initial-cluster", &initial);
	ARRAY_FOREACH (url, initial)
		if (!strings_contain(&access->peer_urls, *url))
			strings_add(&access->initial_peers, *url);

	const char *const *flags =
	        component_flag(etcd, PEER_CLIENT_FLAGS[1]) ? PEER_CLIENT_FLAGS : PEER_FLAGS;
	access->can_dial_peers = !read_credentials(&access->arena, etcd, flags, &access->peer_credentials);
}

/* Outside the host's network, a pod's addresses mean something else than they do to us. */
static bool runs_on_host(const struct component *component, enum program program)
{
	return component && component->program == program && component->host_network;
}

struct etcd_access etcd_access_of(const struct component *etcd, const struct component *api_server)
{
	AUTO(strings_clear) struct strings servers = {0};
	struct etcd_access access = {0};

	/* With a configuration file, etcd ignores its flags. */
	if (runs_on_host(etcd, PROGRAM_ETCD) && is_empty(component_flag(etcd, "config-file")))
		add_member(&access, etcd);
	if (runs_on_host(api_server, PROGRAM_API_SERVER)) {
		read_urls(api_server, "etcd-servers", &servers);
		add_endpoints(&access, api_server, &servers, ETCD_USED_BY_API_SERVER);
	}
	if (access.endpoints.count == 0 && !access.problem)
		access.problem = "no manifest on this node gives an address of etcd";
	return access;
}

struct etcd_access etcd_access_find(const char *manifest_dir)
{
	AUTO(control_plane_clear) struct control_plane plane = control_plane_read(manifest_dir);

	return etcd_access_of(control_plane_find(&plane, PROGRAM_ETCD),
	                      control_plane_find(&plane, PROGRAM_API_SERVER));
}

struct etcd_access etcd_access_of_member(const char *manifest_dir, const struct manifest *manifest,
                                         const struct strings *peers)
{
	AUTO(control_plane_clear) struct control_plane plane = control_plane_read(manifest_dir);
	AUTO(component_clear) struct component etcd = component_of(manifest);
	bool is_second =
	        plane.files[PROGRAM_ETCD] && !manifest_same_name(&plane.manifests[PROGRAM_ETCD], manifest);
	struct etcd_access access =
	        etcd_access_of(&etcd, is_second ? NULL : control_plane_find(&plane, PROGRAM_API_SERVER));

	for (size_t i = 0; peers && i < peers->count; i++)
		etcd_access_add(&access, peers->items[i], NULL);
	return access;
}

char *etcd_data_dir(const struct component *etcd)
{
	return component_host_path(etcd, component_flag(etcd, "data-dir"));
}

const struct grpc_credentials *etcd_access_credentials(const struct etcd_access *access)
{
	ARRAY_FOREACH (endpoint, access->endpoints)
		if (endpoint->source == ETCD_USED_BY_API_SERVER)
			return &endpoint->credentials;
	return access->endpoints.count > 0 ? &access->endpoints.items[0].credentials : NULL;
}

void etcd_access_add(struct etcd_access *access, const char *url, const struct grpc_credentials *credentials)
{
	if (!credentials)
		credentials = etcd_access_credentials(access);
	if (!credentials || !etcd_url_authority(url))
		return;
	ARRAY_FOREACH (endpoint, access->endpoints)
		if (streq(endpoint->url, url))
			return;

	const struct grpc_credentials copy = {
	        .authority_file = arena_strdup(&access->arena, credentials->authority_file),
	        .certificate_file = arena_strdup(&access->arena, credentials->certificate_file),
	        .key_file = arena_strdup(&access->arena, credentials->key_file),
	};
	add_endpoint(access, url, ETCD_HEARD_OF, copy);
}

void etcd_access_clear(struct etcd_access *access)
{
	ARRAY_CLEAR(access->endpoints);
	strings_clear(&access->peer_urls);
	strings_clear(&access->initial_peers);
	arena_clear(&access->arena);
	*access = (struct etcd_access){0};
}

static void append_flag(struct buffer *command, const char *name, const char *value)
{
	if (!value)
		return;
	buffer_printf(command, " --%s=", name);
	append_shell_word(command, value);
}

void etcd_append_etcdctl(const struct etcd_endpoint *endpoint, struct buffer *command)
{
	buffer_puts(command, "etcdctl");
	append_flag(command, "endpoints", endpoint->url);
	if (!after_prefix(endpoint->url, "https:"))
		return;
	append_flag(command, "cacert", endpoint->credentials.authority_file);
	append_flag(command, "cert", endpoint->credentials.certificate_file);
	append_flag(command, "key", endpoint->credentials.key_file);
}
