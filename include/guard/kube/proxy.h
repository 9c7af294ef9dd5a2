/* Which proxy leads to the API server. It is chosen as client-go does, so what suits kubectl suits us. */
#pragma once

#include <stdbool.h>

/* As in the server's URL: an IPv6 address has its brackets. The port is always there. */
struct proxy_target {
	bool secure;
	const char *host;
	const char *port;
};

/*
 * The URL to give libcurl, which the caller frees, or NULL to connect directly. `configured` is the
 * kubeconfig's proxy-url, which always applies; if it is NULL, the environment decides.
 */
char *proxy_choose(const char *configured, const struct proxy_target *target);
