/* Turns a route into libcurl's options. RHEL 9 has libcurl 7.76, so nothing newer is used. */
#include "guard/http/route.h"

#include "guard/base/text.h"

/* Keeps the first failure of a run of curl_easy_setopt() calls. */
static void note(CURLcode *first_failure, CURLcode result)
{
	if (*first_failure == CURLE_OK)
		*first_failure = result;
}

CURLcode http_route_apply(const struct http_route *route, CURL *easy, struct curl_slist **connect_to)
{
	CURLcode result = CURLE_OK;

	if (route->unix_socket)
		note(&result, curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, route->unix_socket));
	if (route->connect_to) {
		AUTO_FREE char *rule = xformat("::%s", route->connect_to);

		*connect_to = curl_slist_append(*connect_to, rule);
		note(&result, curl_easy_setopt(easy, CURLOPT_CONNECT_TO, *connect_to));
	}

	if (route->http2_prior_knowledge) {
		note(&result,
		     curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE));
		/* libcurl 7.88 fails the second request on such a connection. */
		note(&result, curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L));
		note(&result, curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L));
	} else if (route->http1_only) {
		note(&result, curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1));
	} else {
		/* Parallel requests then share one HTTP/2 connection, rather than race to open many. */
		note(&result, curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L));
	}

	if (route->proxy_url) {
		note(&result, curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy_url));
		note(&result, curl_easy_setopt(easy, CURLOPT_NOPROXY, ""));
	} else if (route->direct || route->unix_socket) {
		note(&result, curl_easy_setopt(easy, CURLOPT_PROXY, ""));
	}

	note(&result, curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2));
	if (route->insecure) {
		note(&result, curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L));
		note(&result, curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L));
	} else if (route->authority_file) {
		/*
		 * With its default directory of authorities, libcurl would trust the system's roots as well.
		 * From 8.21 it takes NULL to mean that default, so it is given a path that can hold nothing.
		 */
		note(&result, curl_easy_setopt(easy, CURLOPT_CAPATH, "/dev/null"));
		note(&result, curl_easy_setopt(easy, CURLOPT_CAINFO, route->authority_file));
	}

	/* With no password at all, OpenSSL would ask for one on the terminal. */
	note(&result, curl_easy_setopt(easy, CURLOPT_KEYPASSWD, ""));
	note(&result, curl_easy_setopt(easy, CURLOPT_SSLCERT, route->certificate_file));
	note(&result, curl_easy_setopt(easy, CURLOPT_SSLKEY, route->key_file));
	return result;
}
