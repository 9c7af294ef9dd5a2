/* Checks the server's URL, and works out the route and the headers for a request. */
#include "guard/kube/endpoint.h"

#include <arpa/inet.h>
#include <sys/mman.h>

#include "guard/base/file.h"

static void free_url(CURLU **url)
{
	curl_url_cleanup(*url);
}

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
	char *copy = xstrdup(text);
	curl_free(text);
	return copy;
}

static char *url_without_slash(CURLU *url)
{
	char *text = url_part(url, CURLUPART_URL);

	while (has_suffix(text, "/"))
		text[strlen(text) - 1] = '\0';
	return text;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	return IS_ONE_OF(host, "localhost", "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

/* libcurl matches NO_PROXY against the URL's host, which with tls-server-name is not the server's. */
static bool is_exempt_from_proxy(const char *host)
{
	AUTO_FREE char *list = xstrdup(text_or(getenv("no_proxy"), text_or(getenv("NO_PROXY"), "")));
	char *rest = NULL;

	for (const char *entry = strtok_r(list, ", ", &rest); entry; entry = strtok_r(NULL, ", ", &rest)) {
		AUTO_FREE char *domain = xformat(".%s", entry + (*entry == '.')),
		               *bracketed = xformat("[%s]", entry);

		if (IS_ONE_OF(host, domain + 1, bracketed) || has_suffix(host, domain))
			return true;
	}
	return false;
}

/* libcurl verifies the URL's host, so that becomes the name, and the real address is given on the side. */
static int use_server_name(struct endpoint *endpoint, CURLU *url, const char *host, struct error *err)
{
	const char *name = endpoint->config->tls_server_name;
	AUTO_FREE char *port = url_part(url, CURLUPART_PORT);
	AUTO_FREE char *bracketed = xformat(strchr(name, ':') ? "[%s]" : "%s", name);

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:")] ||
	    curl_url_set(url, CURLUPART_HOST, bracketed, 0) != CURLUE_OK)
		return fail(err, FAILURE_INPUT, "tls-server-name \"%s\" is not a host name", name);
	endpoint->direct |= is_exempt_from_proxy(host);
	endpoint->connect_to = xformat("%s:%s", host, port);
	endpoint->host_header = xformat("Host: %s:%s", host, port);
	return 0;
}

static int parse_server(struct endpoint *endpoint, struct error *err)
{
	const char *server = endpoint->config->server;
	AUTO(free_url) CURLU *url = curl_url();

	/* The URL may hold a password, so it is not quoted until it is known not to. */
	if (curl_url_set(url, CURLUPART_URL, server, CURLU_DEFAULT_SCHEME) != CURLUE_OK)
		return fail(err, FAILURE_INPUT, "the server is not a URL like https://host:6443");

	AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME), *host = url_part(url, CURLUPART_HOST);
	AUTO_FREE char *user = url_part(url, CURLUPART_USER);
	if (user)
		return fail(err, FAILURE_INPUT, "a user and password in the server's URL are not supported");
	if (!IS_ONE_OF(scheme, "https", "http") || strpbrk(server, "?#"))
		return fail(err, FAILURE_INPUT, "the server is not a URL like https://host:6443");
	endpoint->secure = streq(scheme, "https");
	endpoint->direct = is_loopback(host);
	endpoint->server = url_without_slash(url);
	if (endpoint->secure && endpoint->config->tls_server_name &&
	    use_server_name(endpoint, url, host, err) < 0)
		return -1;
	endpoint->base_url = url_without_slash(url);
	return 0;
}

int endpoint_open(struct endpoint *endpoint, const struct kube_config *config, struct error *err)
{
	*endpoint = (struct endpoint){.config = config};
	if (parse_server(endpoint, err) < 0) {
		error_prefix(err, "%s", config->origin);
		return fail_advising(err, "Correct the cluster's entry");
	}
	if (!config->authority.data)
		return 0;

	/* libcurl takes authorities from memory only since 7.77. */
	AUTO(close_fd) int fd = memfd_create("certificate-authority", MFD_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s", config->authority.data) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot hold the certificate authority in memory");
	endpoint->authority_path = xformat("/proc/self/fd/%d", fd);
	endpoint->authority_fd = fd;
	fd = -1;
	return 0;
}

void endpoint_close(struct endpoint *endpoint)
{
	if (endpoint->authority_path)
		close_fd(&endpoint->authority_fd);
	free(endpoint->authority_path);
	free(endpoint->server);
	free(endpoint->base_url);
	free(endpoint->host_header);
	free(endpoint->connect_to);
}

struct http_route endpoint_route(const struct endpoint *endpoint, const struct credentials *credentials)
{
	const struct kube_config *config = endpoint->config;
	struct http_route route = {
	        .connect_to = endpoint->connect_to,
	        .proxy_url = config->proxy_url,
	        .direct = endpoint->direct,
	        .insecure = config->insecure,
	        .authority_file = text_or(endpoint->authority_path, config->authority.file),
	        .certificate = config->certificate,
	        .key = config->key,
	};

	if (credentials->certificate) {
		route.certificate.data = credentials->certificate;
		route.key.data = credentials->key;
	}
	return route;
}

void endpoint_add_headers(const struct endpoint *endpoint, const struct credentials *credentials,
                          struct strings *headers)
{
	if (endpoint->host_header)
		strings_add(headers, endpoint->host_header);
	/* As in kubectl, a token never travels in the clear. */
	if (credentials->token && endpoint->secure)
		ARRAY_APPEND(*headers, xformat("Authorization: Bearer %s", credentials->token));
}
