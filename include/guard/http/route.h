/* How to reach a server, and how to prove who both ends are. Zero is TCP with libcurl's defaults. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

struct http_route {
	/* Connect to this socket, whatever host the URL names. */
	const char *unix_socket;
	/* Connect to this "host:port" instead. TLS still verifies the URL's host. */
	const char *connect_to;
	/* Speak HTTP/2 from the first byte, as gRPC does, and on a connection that is never reused. */
	bool http2_prior_knowledge;
	/* For a server that offers HTTP/2 in its handshake and then hangs up, as etcd does to its peers. */
	bool http1_only;

	/* A proxy to use whatever the environment says. Without one, `direct` overrules HTTPS_PROXY. */
	const char *proxy_url;
	bool direct;

	bool insecure;
	/* The only authorities to trust, or NULL for the system's. */
	const char *authority_file;
	/* PEM, which is read again for each connection. Both may be NULL. */
	const char *certificate_file;
	const char *key_file;
};

/* Sets libcurl's options for the route. `*connect_to` must outlive the transfer, and the caller frees it. */
CURLcode http_route_apply(const struct http_route *route, CURL *easy, struct curl_slist **connect_to);
