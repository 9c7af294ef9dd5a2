/* Checks the server's URL, and works out the route and the headers for a request. */
#include "guard/kube/endpoint.h"

#include "guard/kube/proxy.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"

static void free_url(CURLU **url)
{
	curl_url_cleanup(*url);
}

/* The caller frees it. NULL if the URL has no such part. */
static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
	char *text = NULL;

	curl_url_get(url, part, &text, flags);
	char *copy = xstrdup(text);
	curl_free(text);
	return copy;
}

static char *url_without_slash(CURLU *url)
{
	char *text = url_part(url, CURLUPART_URL, 0);

	while (has_suffix(text, "/"))
		text[strlen(text) - 1] = '\0';
	return text;
}

static int parse_server(const char *server, CURLU *url, struct error *err)
{
	/* The URL may hold a password, so no message quotes it. */
	if (curl_url_set(url, CURLUPART_URL, server, CURLU_DEFAULT_SCHEME) != CURLUE_OK)
		return fail(err, FAILURE_INPUT, "the server is not a URL like https://host:6443");

	AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0);
	AUTO_FREE char *user = url_part(url, CURLUPART_USER, 0);
	if (user)
		return fail(err, FAILURE_INPUT, "a user and password in the server's URL are not supported");
	if (!IS_ONE_OF(scheme, "https", "http") || strpbrk(server, "?#"))
		return fail(err, FAILURE_INPUT, "the server is not a URL like https://host:6443");
	return 0;
}

static int replace_host(CURLU *url, const char *name, struct error *err)
{
	AUTO_FREE char *bracketed = xformat("[%s]", name);
	const char *host = strchr(name, ':') ? bracketed : name;

	if (name[strspn(name, HOST_CHARACTERS)] != '\0' ||
	    curl_url_set(url, CURLUPART_HOST, host, 0) != CURLUE_OK)
		return fail(err, FAILURE_INPUT, "tls-server-name \"%s\" is not a host name", name);
	return 0;
}

static int locate_server(struct endpoint *endpoint, struct error *err)
{
	const struct kube_config *config = endpoint->config;
	AUTO(free_url) CURLU *url = curl_url();

	if (parse_server(config->server, url, err) < 0)
		return -1;

	AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0);
	AUTO_FREE char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
	AUTO_FREE char *written_port = url_part(url, CURLUPART_PORT, 0);
	endpoint->server = url_without_slash(url);
	endpoint->secure = after_prefix(endpoint->server, "https:") != NULL;

	const struct proxy_target target = {.secure = endpoint->secure, .host = host, .port = port};
	endpoint->proxy_url = proxy_choose(config->proxy_url, &target);

	/* Front ends route by this header. client-go gives the port if the URL does, even if it is 443. */
	if (written_port)
		endpoint->host_header = xformat("Host: %s:%s", host, written_port);
	else
		endpoint->host_header = xformat("Host: %s", host);

	/* libcurl verifies the URL's host, so that becomes the name, and the real address is given on the
	 * side. */
	if (endpoint->secure && config->tls_server_name) {
		if (replace_host(url, config->tls_server_name, err) < 0)
			return -1;
		endpoint->connect_to = xformat("%s:%s", host, port);
	}
	endpoint->base_url = url_without_slash(url);
	return 0;
}

int endpoint_open(struct endpoint *endpoint, const struct kube_config *config, struct error *err)
{
	*endpoint = (struct endpoint){.config = config};
	if (locate_server(endpoint, err) < 0) {
		error_prefix(err, "%s", config->origin);
		return fail_advising(err, "Correct the cluster's entry");
	}
	return memory_file_open(&endpoint->authority, config->authority.data, err);
}

void endpoint_close(struct endpoint *endpoint)
{
	memory_file_close(&endpoint->authority);
	free(endpoint->server);
	free(endpoint->base_url);
	free(endpoint->connect_to);
	free(endpoint->host_header);
	free(endpoint->proxy_url);
}

void endpoint_redirect(struct endpoint *endpoint, const char *address)
{
	string_replace(&endpoint->connect_to, address);
	string_replace(&endpoint->proxy_url, NULL);
}

struct http_route endpoint_route(const struct endpoint *endpoint, const struct credentials *credentials)
{
	const struct kube_config *config = endpoint->config;

	return (struct http_route){
	        .connect_to = endpoint->connect_to,
	        .proxy_url = endpoint->proxy_url,
	        .direct = !endpoint->proxy_url,
	        .insecure = config->insecure,
	        .authority_file = text_or(endpoint->authority.path, config->authority.file),
	        .certificate_file = text_or(credentials->certificate_file.path, config->certificate.file),
	        .key_file = text_or(credentials->key_file.path, config->key.file),
	};
}

void endpoint_add_headers(const struct endpoint *endpoint, const struct credentials *credentials,
                          struct strings *headers)
{
	strings_add(headers, endpoint->host_header);
	/* As in kubectl, a token never travels in the clear. */
	if (credentials->token && endpoint->secure)
		ARRAY_APPEND(*headers, xformat("Authorization: Bearer %s", credentials->token));
}
