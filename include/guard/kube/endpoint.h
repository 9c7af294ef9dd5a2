/* Turns a configuration into libcurl's options. RHEL 9 has libcurl 7.76, so nothing newer is used. */
#pragma once

#include <curl/curl.h>

#include "guard/kube/credentials.h"

struct endpoint {
	const struct kube_config *config;
	char *server;   /* as it may be shown */
	char *base_url; /* as it is requested: with tls-server-name, that is its host */
	char *host_header;
	struct curl_slist *connect_to;
	bool secure;
	bool direct; /* whatever HTTPS_PROXY says */
	int authority_fd;
};

int endpoint_open(struct endpoint *endpoint, const struct kube_config *config, struct error *err);
void endpoint_close(struct endpoint *endpoint);
/* Sets the URL, the proxy and TLS, and adds to `headers`. */
int endpoint_apply(const struct endpoint *endpoint, const struct credentials *credentials, const char *path,
                   CURL *easy, struct curl_slist **headers, struct error *err);

/* Appends text so that it stays one path segment or one query value. */
void url_escape(struct buffer *url, const char *text);
