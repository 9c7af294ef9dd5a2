/* Where requests go, worked out once from the configuration. */
#pragma once

#include "guard/http/route.h"
#include "guard/kube/credentials.h"

/* Zero is closed. */
struct endpoint {
	const struct kube_config *config;
	/* The server's URL as it may be shown. */
	char *server;
	/* The URL as it is requested. With tls-server-name that is its host, and `connect_to` is the real
	 * one. */
	char *base_url;
	char *connect_to;
	char *host_header;
	bool secure;
	/* NULL for none. It may hold a password. */
	char *proxy_url;
	/* An inline certificate authority. */
	struct memory_file authority;
};

/* Fails on a server that is no URL. The configuration must outlive the endpoint. */
int endpoint_open(struct endpoint *endpoint, const struct kube_config *config, struct error *err);
/* Accepts an endpoint that is closed, or that failed to open. */
void endpoint_close(struct endpoint *endpoint);
/* Connects straight to this "host:port" from now on. The certificate must still be for the server's name. */
void endpoint_redirect(struct endpoint *endpoint, const char *address);

/* The route points into the endpoint and the credentials. */
struct http_route endpoint_route(const struct endpoint *endpoint, const struct credentials *credentials);
/* Adds the Host header, and the token if there is one. */
void endpoint_add_headers(const struct endpoint *endpoint, const struct credentials *credentials,
                          struct strings *headers);
