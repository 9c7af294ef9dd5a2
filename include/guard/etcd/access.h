/* Where etcd is and how to get in, as the manifests of this node say. No address is ever assumed. */
#pragma once

#include "guard/model/component.h"
#include "guard/model/etcd_cluster.h"
#include "guard/node/grpc.h"

struct etcd_endpoint {
	/* "http://host:port" or "https://host:port". */
	const char *url;
	enum etcd_source source;
	/* Paths on the host. */
	struct grpc_credentials credentials;
};

/* It borrows nothing. Zero is no way in. */
struct etcd_access {
	struct arena arena;
	/* Those of this node's member come first. */
	ARRAY(struct etcd_endpoint) endpoints;
	/* Why an address was left out, or why there is none. It may be NULL. */
	const char *problem;

	/* Whether this node runs a member whose flags we know. The rest is zero if it does not. */
	bool has_member;
	const char *name;
	/* Zero if it is turned off. */
	int64_t quota;
	/* Its own peer addresses, and those of the others in --initial-cluster. */
	struct strings peer_urls, initial_peers;
	/* Whether we can read what a peer would present. */
	bool can_dial_peers;
	struct grpc_credentials peer_credentials;
};

/*
 * From etcd's manifest, kube-apiserver's, or both. Either may be NULL, or of another program, and then adds
 * nothing. An address whose credentials we cannot read is left out.
 */
struct etcd_access etcd_access_of(const struct component *etcd, const struct component *api_server);
/* The same from the live manifests in a directory. It never fails: see `problem`. */
struct etcd_access etcd_access_find(const char *manifest_dir);
/*
 * The same for the member that a manifest runs, live or not. `peers` are more client addresses, or NULL. The
 * API server's addresses are left out for a second etcd, such as one for events.
 */
struct etcd_access etcd_access_of_member(const char *manifest_dir, const struct manifest *manifest,
                                         const struct strings *peers);
/*
 * Adds a client address, such as a peer's, by which to find the cluster if this node's member is down. With
 * no `credentials` it gets the ones below, and is left out if there are none. A bad URL is left out.
 */
void etcd_access_add(struct etcd_access *access, const char *url, const struct grpc_credentials *credentials);
/* Those most likely to let us in anywhere: the API server's, or else the member's own. NULL if there are
 * none. */
const struct grpc_credentials *etcd_access_credentials(const struct etcd_access *access);
void etcd_access_clear(struct etcd_access *access);

/* Where a member's --data-dir is on the host, or NULL. The caller frees it. */
char *etcd_data_dir(const struct component *etcd);

/* The "host:port" of a URL that has nothing else after its http:// or https://. Otherwise NULL. */
const char *etcd_url_authority(const char *url);
/* Appends "etcdctl" and the flags with which it reaches the endpoint, quoted for the shell. */
void etcd_append_etcdctl(const struct etcd_endpoint *endpoint, struct buffer *command);
