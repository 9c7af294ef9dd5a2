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
	AUTO_FREE char *port = url_part(url, CURLUPART_PORT), *route = xformat("::%s:%s", host, port);
	AUTO_FREE char *bracketed = xformat(strchr(name, ':') ? "[%s]" : "%s", name);

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:")] ||
	    curl_url_set(url, CURLUPART_HOST, bracketed, 0) != CURLUE_OK)
		return fail(err, FAILURE_INPUT, "tls-server-name \"%s\" is not a host name", name);
	endpoint->direct |= is_exempt_from_proxy(host);
	endpoint->connect_to = curl_slist_append(NULL, route);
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
	*endpoint = (struct endpoint){.config = config, .authority_fd = -1};
	if (parse_server(endpoint, err) < 0) {
		error_prefix(err, "%s", config->origin);
		return fail_advising(err, "Correct the cluster's entry");
	}
	if (!config->authority.data)
		return 0;
	/* libcurl takes authorities from memory only since 7.77. */
	endpoint->authority_fd = memfd_create("certificate-authority", MFD_CLOEXEC);
	if (endpoint->authority_fd < 0 || dprintf(endpoint->authority_fd, "%s", config->authority.data) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot hold the certificate authority in memory");
	return 0;
}

void endpoint_close(struct endpoint *endpoint)
{
	free(endpoint->server);
	free(endpoint->base_url);
	free(endpoint->host_header);
	curl_slist_free_all(endpoint->connect_to);
	close_fd(&endpoint->authority_fd);
}

static CURLcode set_pem(CURL *easy, CURLoption file_option, CURLoption blob_option, const char *file,
                        const char *data)
{
	struct curl_blob blob = {(void *)data, data ? strlen(data) : 0, CURL_BLOB_COPY};

	return data ? curl_easy_setopt(easy, blob_option, &blob) : curl_easy_setopt(easy, file_option, file);
}

static CURLcode set_trust(const struct endpoint *endpoint, CURL *easy)
{
	const struct kube_config *config = endpoint->config;
	AUTO_FREE char *in_memory =
	        config->authority.data ? xformat("/proc/self/fd/%d", endpoint->authority_fd) : NULL;
	const char *authority = in_memory ?: config->authority.file;

	if (config->insecure)
		return curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L)
		               ?: curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
	if (!authority)
		return CURLE_OK;
	/* Otherwise the system's roots would be trusted as well. */
	return curl_easy_setopt(easy, CURLOPT_CAPATH, NULL)
	               ?: curl_easy_setopt(easy, CURLOPT_CAINFO, authority);
}

/* As in kubectl: proxy-url is used whatever the environment says, and loopback otherwise has no proxy. */
static CURLcode set_proxy(const struct endpoint *endpoint, CURL *easy)
{
	const char *proxy = endpoint->config->proxy_url;

	if (proxy)
		return curl_easy_setopt(easy, CURLOPT_PROXY, proxy)
		               ?: curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
	return endpoint->direct ? curl_easy_setopt(easy, CURLOPT_PROXY, "") : CURLE_OK;
}

int endpoint_apply(const struct endpoint *endpoint, const struct credentials *credentials, const char *path,
                   CURL *easy, struct curl_slist **headers, struct error *err)
{
	const struct kube_config *config = endpoint->config;
	AUTO_FREE char *url = xformat("%s%s", endpoint->base_url, path);
	const CURLcode results[] = {
	        curl_easy_setopt(easy, CURLOPT_URL, url),
	        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, endpoint->connect_to),
	        curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2),
	        curl_easy_setopt(easy, CURLOPT_KEYPASSWD, ""), /* or OpenSSL would ask on the terminal */
	        set_trust(endpoint, easy),
	        set_proxy(endpoint, easy),
	        set_pem(easy, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB, config->certificate.file,
	                credentials->certificate ?: config->certificate.data),
	        set_pem(easy, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB, config->key.file,
	                credentials->key ?: config->key.data),
	};

	for (size_t i = 0; i < LENGTH_OF(results); i++)
		if (results[i] != CURLE_OK)
			return fail(err, FAILURE_GENERAL, "libcurl refused an option: %s",
			            curl_easy_strerror(results[i]));
	if (endpoint->host_header)
		*headers = curl_slist_append(*headers, endpoint->host_header);
	/* As in kubectl, a token never travels in the clear. */
	if (credentials->token && endpoint->secure) {
		AUTO_FREE char *authorization = xformat("Authorization: Bearer %s", credentials->token);

		*headers = curl_slist_append(*headers, authorization);
	}
	return 0;
}
