/* Asks kube-apiservers whether they are ready, each at its own address and past any load balancer. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/component.h"

enum api_server_state {
	/* We have no address for it, or it and we do not trust each other. */
	API_SERVER_NOT_ASKED,
	API_SERVER_READY,
	API_SERVER_UNREADY,
	API_SERVER_REFUSES_CONNECTION,
	API_SERVER_SILENT,
};

struct api_server {
	char node[254];
	/* "host:port", or empty. */
	char address[64];
	/* Likewise at its node's own address, if it listens on all. */
	char node_address[64];
	enum api_server_state state;
};

/* Zero is empty. */
struct api_servers {
	struct api_server *items;
	size_t count;
};

/* Adds the server that a manifest or a mirror pod runs. `host_ip` is for one whose flags name no address. */
void api_servers_add(struct api_servers *servers, const char *node, const struct manifest *manifest,
                     const char *host_ip);
/* Adds those whose mirror pods have the namespace and the name of this manifest. `selector` may be empty. */
int api_servers_list(struct api_servers *servers, struct client *client, const struct manifest *manifest,
                     const char *selector, struct deadline deadline, struct error *err);
/* Asks all at once, with the client's credentials, for 2 s at most. */
int api_servers_ask(struct api_servers *servers, struct client *client, struct error *err);
/* The server on this node, or NULL. */
const struct api_server *api_servers_find(const struct api_servers *servers, const char *node);
void api_servers_clear(struct api_servers *servers);
