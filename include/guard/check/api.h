/* How a check reaches the API server: as whom, at which address, and with one attempt at each request. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/component.h"

/* What to ask, and as whom. All of it is borrowed. */
struct cluster_target {
	/* This node's kube-apiserver as it is meant to run now: after a commit, the new one. NULL if it has
	 * none. */
	const struct component *api_server;
	/* A "host:port" to connect to in place of that server's, as for a rehearsal. It is usually NULL. */
	const char *address;
	/* As the flags gave them. Without these and KUBECONFIG, the node's admin.conf is preferred. */
	const char *kubeconfig;
	const char *context;
	/* admin.conf and kubelet.conf lie beside this directory. */
	const char *manifest_dir;
	/* The Node's name, or NULL. */
	const char *node;
	/* If this is false, nothing but GET is sent. */
	bool may_write;
	/* The names that --skip-check gave, or NULL. */
	const struct strings *skipped;
};

/* The "host:port" at which a kube-apiserver listens, or NULL if its manifest does not tell. The caller frees
 * it. */
char *api_server_address(const struct component *api_server);

enum api_user {
	API_ADMIN,
	API_KUBELET,
};

enum api_route {
	/* To this node's server, whose certificate must be valid for the name in the kubeconfig. */
	API_OWN_SERVER,
	/* To the address in the kubeconfig. It may be a load balancer's, and so lead to a peer. */
	API_KUBECONFIG_ADDRESS,
};

/* One user's way to a server. Zero is closed. */
struct api_link {
	/* NULL if there is no such way, and `problem` then says why. */
	struct client *client;
	struct error problem;
};

/*
 * Readies the link for one round of checks. It reads the kubeconfig again, and never keeps a connection,
 * which could be one to a server that is shutting down. Like all below, it fails only on a stop signal.
 */
int api_link_open(struct api_link *link, const struct cluster_target *target, enum api_user user,
                  enum api_route route, msec_t until, struct error *err);
/* Closes the link's connections. Its calls must be over or cleared. */
void api_link_hang_up(struct api_link *link);
void api_link_clear(struct api_link *link);
/* The address that an open link connects to, for messages. */
const char *api_link_address(const struct api_link *link);

/* Starts the one attempt at a request, which ends by the monotonic time. On a closed link it does nothing. */
void api_start(struct api_link *link, struct call *call, struct api_request request, msec_t until);
/* Runs the event loop until the call has its answer. One that was not started keeps ANSWER_NONE. */
int api_await(struct api_link *link, struct call *call, struct error *err);
