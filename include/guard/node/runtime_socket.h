/* Where the container runtime's socket is, and who is behind it. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "guard/base/text.h"

#define CRICTL_SETTINGS "/etc/crictl.yaml"

/* The socket that the admin or the node's settings name. */
struct named_socket {
	enum {
		SOCKET_NOT_NAMED,
		SOCKET_NONE_WANTED,
		SOCKET_NAMED_BY_ADMIN,
		SOCKET_NAMED_BY_CRICTL,
	} kind;
	const char *source; /* for messages, such as "--runtime-endpoint" */
	char path[sizeof((struct sockaddr_un){0}.sun_path)];
};

/* Reads the flag's value (or NULL), the environment, then crictl's settings. Fails on a malformed URL. */
int runtime_socket_named(const char *endpoint, struct named_socket *named, struct error *err);

/* The process that listens on a socket. */
struct socket_peer {
	pid_t pid; /* 0 if it is outside our PID namespace */
	/* The path at which it made the socket. In a pod, ours may differ. */
	char path[sizeof((struct sockaddr_un){0}.sun_path) + 1];
};

/* Connects and hangs up. Returns 0, or the errno that says why it could not. */
int runtime_socket_knock(const char *path, struct socket_peer *peer);

/* Whether the peer is in our network namespace, and so whether we are on the node's network. */
bool socket_peer_shares_network(const struct socket_peer *peer);
/* Whether the peer's process ids are also ours. False if we may not look. */
bool socket_peer_shares_pids(const struct socket_peer *peer);
