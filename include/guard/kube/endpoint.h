/* Where requests go, worked out once from the configuration. */
#pragma once

#include "guard/http/route.h"
#include "guard/kube/credentials.h"

/* Zero is closed. */
struct endpoint {
	const struct kube_config *config;
	/* The server's URL as it may be shown. */
	char *server;
	/* The URL as it is requested. With tls-server-name, that is its host, and the next two give the real
	 * one. */
	char *base_url;
	char *connect_to;
	char *host_header;
	bool secure;
	/* No proxy is used, whatever HTTPS_PROXY says. */
	bool direct;
	/* An inline certificate authority, as a file in memory. */
	char *authority_path;
	int authority_fd;
};

/* The configuration must outlive the endpoint. */
int endpoint_open(struct endpoint *endpoint, const struct kube_config *config, struct error *err);
void endpoint_close(struct endpoint *endpoint);

/* The route points into the endpoint and the credentials. */
struct http_route endpoint_route(const struct endpoint *endpoint, const struct credentials *credentials);
void endpoint_add_headers(const struct endpoint *endpoint, const struct credentials *credentials,
                          struct strings *headers);
