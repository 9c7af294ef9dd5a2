/* The tables come from the programs' --help and from their source. A flag that is in none is not judged. */
#include "guard/check/flags.h"

#include <arpa/inet.h>

#define ETCD (1U << PROGRAM_ETCD)
#define API_SERVER (1U << PROGRAM_API_SERVER)
#define CONTROLLER_MANAGER (1U << PROGRAM_CONTROLLER_MANAGER)
#define SCHEDULER (1U << PROGRAM_SCHEDULER)
#define CONTROLLERS (CONTROLLER_MANAGER | SCHEDULER)
#define KUBERNETES (API_SERVER | CONTROLLERS)

#define PORT_MAX 65535

static bool has_item(const struct component *component, const char *flag, const char *prefix)
{
	AUTO(strings_clear) struct strings items = {0};

	component_flag_items(component, flag, &items);
	ARRAY_FOREACH (item, items)
		if (after_prefix(*item, prefix))
			return true;
	return false;
}

/* etcd ignores its certificates if it is told to listen only for plain HTTP. */
static bool serves_clients_with_tls(const struct component *component)
{
	return !component_flag(component, "listen-client-urls") ||
	       has_item(component, "listen-client-urls", "https:");
}

static bool serves_peers_with_tls(const struct component *component)
{
	return !component_flag(component, "listen-peer-urls") ||
	       has_item(component, "listen-peer-urls", "https:");
}

static bool has_cloud_provider(const struct component *component)
{
	return !streq(text_or(component_flag(component, "cloud-provider"), "external"), "external");
}

static bool uses_oidc(const struct component *component)
{
	return !is_empty(component_flag(component, "oidc-issuer-url"));
}

static bool signs_certificates(const struct component *component)
{
	return !component_flag(component, "controllers") ||
	       (has_item(component, "controllers", "*") &&
	        !has_item(component, "controllers", "-csrsigning") &&
	        !has_item(component, "controllers", "-certificatesigningrequest-signing"));
}

static bool has_no_config(const struct component *component)
{
	return is_empty(component_flag(component, "config"));
}

static const struct file_rule {
	unsigned programs;
	enum file_kind kind;
	const char *flag;
	/* Of a certificate. The key is then a file to look for as well. */
	const char *key_flag;
	/* If set, the program opens the file only when this holds. */
	bool (*is_read)(const struct component *component);
} file_rules[] = {
#define CERTIFICATE(programs, flag, key_flag, is_read)                                                       \
	{                                                                                                    \
		programs, FILE_KIND_CERTIFICATE, flag, key_flag, is_read                                     \
	}
#define SIGNER(name) CERTIFICATE(CONTROLLER_MANAGER, name "-cert-file", name "-key-file", signs_certificates)
#define AUTHORITY(programs, flag, is_read)                                                                   \
	{                                                                                                    \
		programs, FILE_KIND_AUTHORITY, flag, NULL, is_read                                           \
	}
#define KUBECONFIG(programs, flag, is_read)                                                                  \
	{                                                                                                    \
		programs, FILE_KIND_KUBECONFIG, flag, NULL, is_read                                          \
	}
#define SETTINGS(programs, flag)                                                                             \
	{                                                                                                    \
		programs, FILE_KIND_SETTINGS, flag, NULL, NULL                                               \
	}
#define OTHER(programs, flag)                                                                                \
	{                                                                                                    \
		programs, FILE_KIND_OTHER, flag, NULL, NULL                                                  \
	}
        CERTIFICATE(ETCD, "cert-file", "key-file", serves_clients_with_tls),
        CERTIFICATE(ETCD, "peer-cert-file", "peer-key-file", serves_peers_with_tls),
        CERTIFICATE(ETCD, "peer-client-cert-file", "peer-client-key-file", serves_peers_with_tls),
        AUTHORITY(ETCD, "trusted-ca-file", serves_clients_with_tls),
        AUTHORITY(ETCD, "peer-trusted-ca-file", serves_peers_with_tls),
        {ETCD, FILE_KIND_OTHER, "client-crl-file", NULL, serves_clients_with_tls},
        {ETCD, FILE_KIND_OTHER, "peer-crl-file", NULL, serves_peers_with_tls},

        CERTIFICATE(KUBERNETES, "tls-cert-file", "tls-private-key-file", NULL),
        AUTHORITY(KUBERNETES, "client-ca-file", NULL),
        AUTHORITY(KUBERNETES, "requestheader-client-ca-file", NULL),
        {KUBERNETES, FILE_KIND_OTHER, "cloud-config", NULL, has_cloud_provider},

        CERTIFICATE(API_SERVER, "etcd-certfile", "etcd-keyfile", NULL),
        CERTIFICATE(API_SERVER, "kubelet-client-certificate", "kubelet-client-key", NULL),
        CERTIFICATE(API_SERVER, "proxy-client-cert-file", "proxy-client-key-file", NULL),
        AUTHORITY(API_SERVER, "etcd-cafile", NULL),
        AUTHORITY(API_SERVER, "kubelet-certificate-authority", NULL),
        AUTHORITY(API_SERVER, "oidc-ca-file", uses_oidc),
        SETTINGS(API_SERVER, "admission-control-config-file"),
        SETTINGS(API_SERVER, "audit-policy-file"),
        SETTINGS(API_SERVER, "audit-webhook-config-file"),
        SETTINGS(API_SERVER, "authentication-config"),
        SETTINGS(API_SERVER, "authentication-token-webhook-config-file"),
        SETTINGS(API_SERVER, "authorization-config"),
        OTHER(API_SERVER, "authorization-policy-file"),
        SETTINGS(API_SERVER, "authorization-webhook-config-file"),
        SETTINGS(API_SERVER, "egress-selector-config-file"),
        SETTINGS(API_SERVER, "encryption-provider-config"),
        OTHER(API_SERVER, "service-account-key-file"),
        OTHER(API_SERVER, "service-account-signing-key-file"),
        OTHER(API_SERVER, "token-auth-file"),
        SETTINGS(API_SERVER, "tracing-config-file"),

        KUBECONFIG(CONTROLLERS, "kubeconfig", has_no_config),
        KUBECONFIG(CONTROLLERS, "authentication-kubeconfig", NULL),
        KUBECONFIG(CONTROLLERS, "authorization-kubeconfig", NULL),
        SIGNER("cluster-signing"),
        SIGNER("cluster-signing-kube-apiserver-client"),
        SIGNER("cluster-signing-kubelet-client"),
        SIGNER("cluster-signing-kubelet-serving"),
        SIGNER("cluster-signing-legacy-unknown"),
        AUTHORITY(CONTROLLER_MANAGER, "root-ca-file", NULL),
        OTHER(CONTROLLER_MANAGER, "service-account-private-key-file"),
        SETTINGS(SCHEDULER, "config"),
};

/* etcd also reads variables, whose values the kubelet may fill in. Given a file, it ignores its flags. */
static bool has_hidden_etcd_settings(const struct component *component)
{
	VALUE_FOREACH (variable, value_get(component->container, "env"))
		if (after_prefix(value_text(variable, "name"), "ETCD_") && value_get(variable, "valueFrom"))
			return true;
	return !is_empty(component_flag(component, "config-file"));
}

bool flags_are_known(const struct component *component)
{
	if (component->program == PROGRAM_ETCD && has_hidden_etcd_settings(component))
		return false;
	return component->program != PROGRAM_OTHER && component->launch != LAUNCH_HIDDEN;
}

bool flag_is_true(const char *value)
{
	return IS_ONE_OF(value, "true", "True", "TRUE", "t", "T", "1");
}

bool flag_is_false(const char *value)
{
	return IS_ONE_OF(value, "false", "False", "FALSE", "f", "F", "0");
}

bool flag_adds_up(enum program program, const char *flag)
{
	if (program == PROGRAM_ETCD)
		return streq(flag, "feature-gates");
	return IS_ONE_OF(flag, "admission-control", "allow-metric-labels", "api-audiences",
	                 "authorization-always-allow-paths", "authorization-mode", "controllers",
	                 "cors-allowed-origins", "disable-admission-plugins", "disabled-metrics",
	                 "emulated-version", "enable-admission-plugins", "etcd-servers",
	                 "etcd-servers-overrides", "feature-gates", "kubelet-preferred-address-types",
	                 "min-compatibility-version", "oidc-required-claim", "oidc-signing-algs",
	                 "requestheader-allowed-names", "requestheader-extra-headers-prefix",
	                 "requestheader-group-headers", "requestheader-uid-headers",
	                 "requestheader-username-headers", "runtime-config", "service-account-issuer",
	                 "service-account-key-file", "strict-transport-security-directives",
	                 "tls-cipher-suites", "tls-sni-cert-key", "vmodule", "watch-cache-sizes");
}

static void add_file(struct flag_files *files, struct flag_file file)
{
	if (is_empty(file.path))
		return;
	if (is_empty(file.key_path))
		file.key_flag = file.key_path = NULL;
	ARRAY_APPEND(files->list, file);
	if (file.key_path)
		ARRAY_APPEND(files->list, (struct flag_file){.flag = file.key_flag, .path = file.key_path});
}

/* The value is "certificate,key", and perhaps ":name,name" after that. */
static void add_sni_files(struct flag_files *files, const struct component_flag *flag)
{
	char *rest = arena_strdup(&files->arena, flag->value);
	char *paths = strsep(&rest, ":");
	const char *certificate = strsep(&paths, ", ");

	add_file(files, (struct flag_file){.flag = flag->name,
	                                   .path = certificate,
	                                   .kind = FILE_KIND_CERTIFICATE,
	                                   .key_flag = flag->name,
	                                   .key_path = paths});
}

struct flag_files flag_files_of(const struct component *component)
{
	struct flag_files files = {0};

	if (!flags_are_known(component))
		return files;

	for (const struct file_rule *rule = file_rules; rule < file_rules + LENGTH_OF(file_rules); rule++) {
		struct flag_file file = {.flag = rule->flag, .kind = rule->kind, .key_flag = rule->key_flag};

		if (!(rule->programs & (1U << component->program)) ||
		    (rule->is_read && !rule->is_read(component)))
			continue;
		if (rule->key_flag)
			file.key_path = component_flag(component, rule->key_flag);
		if (!flag_adds_up(component->program, rule->flag)) {
			file.path = component_flag(component, rule->flag);
			add_file(&files, file);
			continue;
		}
		ARRAY_FOREACH (flag, component->flags) {
			file.path = flag->value;
			if (streq(flag->name, rule->flag))
				add_file(&files, file);
		}
	}
	ARRAY_FOREACH (flag, component->flags)
		if (streq(flag->name, "tls-sni-cert-key"))
			add_sni_files(&files, flag);
	return files;
}

void flag_files_clear(struct flag_files *files)
{
	arena_clear(&files->arena);
	ARRAY_CLEAR(files->list);
}

void address_set_host(struct address *address, const char *host)
{
	int family = strchr(host, ':') ? AF_INET6 : AF_INET;
	struct in6_addr binary;

	address->is_ip = inet_pton(family, host, &binary) == 1;
	if (address->is_ip)
		inet_ntop(family, &binary, address->host, sizeof address->host);
	else
		snprintf(address->host, sizeof address->host, "%s", host);
}

static bool set_port(struct address *address, const char *text)
{
	int64_t port = parse_number(text);

	if (port <= 0 || port > PORT_MAX)
		return false;
	address->port = (int)port;
	return true;
}

bool address_parse_url(const char *url, struct address *address)
{
	const char *start = after_prefix(url, "https://");

	address->tls = start != NULL;
	start = start ? start : after_prefix(url, "http://");
	/* A URL with a password is left alone, so that no message can show it. */
	if (!start || strstr(start, "$(") || strchr(start, '@'))
		return false;

	AUTO_FREE char *authority = xformat("%.*s", (int)strcspn(start, "/"), start);
	char *host = authority, *colon = strrchr(authority, ':');
	const char *port = address->tls ? "443" : "80";
	if (colon && !strchr(colon, ']')) {
		*colon = '\0';
		port = colon + 1;
	}
	if (host[0] == '[' && has_suffix(host, "]")) {
		host++;
		host[strlen(host) - 1] = '\0';
	}
	address_set_host(address, text_or(host, "0.0.0.0"));
	return set_port(address, port);
}

/* Go takes connections of both families on either of these. */
bool address_is_wildcard(const struct address *address)
{
	return IS_ONE_OF(address->host, "0.0.0.0", "::");
}

bool address_is_loopback(const struct address *address)
{
	return IS_ONE_OF(address->host, "localhost", "::1") ||
	       (address->is_ip && after_prefix(address->host, "127."));
}

const char *address_text(struct arena *arena, const struct address *address)
{
	if (strchr(address->host, ':'))
		return arena_format(arena, "[%s]:%d", address->host, address->port);
	return arena_format(arena, "%s:%d", address->host, address->port);
}

static void add_url(struct addresses *addresses, const char *flag, const char *url)
{
	struct address address = {.flag = flag};

	if (address_parse_url(url, &address))
		ARRAY_APPEND(*addresses, address);
	else
		addresses->incomplete = true;
}

void addresses_add_flag(struct addresses *addresses, const struct component *component, const char *flag)
{
	AUTO(strings_clear) struct strings urls = {0};

	component_flag_items(component, flag, &urls);
	ARRAY_FOREACH (url, urls)
		add_url(addresses, flag, *url);
}

static void add_etcd_listeners(struct addresses *addresses, const struct component *component)
{
	static const struct {
		const char *flag, *otherwise;
	} listeners[] = {
	        {"listen-client-urls", "http://localhost:2379"},
	        {"listen-client-http-urls", NULL},
	        {"listen-metrics-urls", NULL},
	        {"listen-peer-urls", "http://localhost:2380"},
	};

	for (size_t i = 0; i < LENGTH_OF(listeners); i++) {
		addresses_add_flag(addresses, component, listeners[i].flag);
		if (listeners[i].otherwise && !component_flag(component, listeners[i].flag))
			add_url(addresses, listeners[i].flag, listeners[i].otherwise);
	}
}

struct addresses addresses_listened_on(const struct component *component)
{
	struct addresses addresses = {.incomplete = !flags_are_known(component)};

	if (addresses.incomplete)
		return addresses;
	if (component->program == PROGRAM_ETCD) {
		add_etcd_listeners(&addresses, component);
		return addresses;
	}

	const char *port = component_flag(component, "secure-port");
	struct address address = {
	        .flag = "bind-address", .port = program_info(component->program)->default_port, .tls = true};

	address_set_host(&address, text_or(component_flag(component, "bind-address"), "0.0.0.0"));
	if (address.is_ip && (!port || set_port(&address, port)))
		ARRAY_APPEND(addresses, address);
	else if (!streq(port, "0")) /* which turns the listener off */
		addresses.incomplete = true;
	return addresses;
}

static bool takes_host(const struct address *listener, const struct address *dialled)
{
	if (address_is_wildcard(listener) || streq(listener->host, dialled->host))
		return true;
	/* A connection to the wildcard address arrives at the loopback address. */
	if (streq(listener->host, "localhost") && dialled->is_ip)
		return address_is_loopback(dialled) || address_is_wildcard(dialled);
	if (streq(dialled->host, "localhost") || address_is_wildcard(dialled))
		return address_is_loopback(listener);
	return !listener->is_ip || !dialled->is_ip;
}

const struct address *addresses_serving(const struct addresses *listened, const struct address *dialled)
{
	const struct address *found = NULL;

	/* etcd can serve one address both with and without TLS. */
	ARRAY_FOREACH (listener, *listened)
		if (listener->port == dialled->port && takes_host(listener, dialled) &&
		    (!found || listener->tls == dialled->tls))
			found = listener;
	return found;
}

void addresses_clear(struct addresses *addresses)
{
	ARRAY_CLEAR(*addresses);
	addresses->incomplete = false;
}
