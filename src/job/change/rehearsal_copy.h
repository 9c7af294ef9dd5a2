/* The throw-away etcd on which a kube-apiserver is rehearsed, with a small part of the cluster's data. */
#pragma once

#include "guard/etcd/client.h"
#include "rehearsal_pod.h"

/* Zero is none. It must stay in place once it is started. */
struct rehearsal_copy {
	struct rehearsal_pod pod;
	int port;
	/* As PEM. They are made for this one rehearsal, and nothing else lets a client in. */
	struct buffer certificate, key;
	struct etcd_access access;
	struct etcd_client client;

	size_t keys;
	/* Why a server could fail a check on this copy that it would pass on the real data, or NULL. */
	const char *gap;
};

/* Hands the kubelet an etcd from the image of this node's own. It fails if there is no such image. */
int rehearsal_copy_start(struct rehearsal_copy *copy, const struct session *session, msec_t deadline,
                         struct error *err);
/* Waits until that etcd answers. */
int rehearsal_copy_await(struct rehearsal_copy *copy, const struct session *session, msec_t deadline,
                         struct error *err);

/* What to copy. The pointers are borrowed. */
struct rehearsal_source {
	/* The new manifest, and the live one, whose way to etcd is used if the new one's does not work. */
	const struct component *api_server, *live;
	/* The Node's name, or NULL. */
	const char *node;
	bool wants_secrets;
	/* The rehearsed server has no keys, so encrypted values are left out. */
	bool only_plain;
};

/* Only reads from the cluster's etcd, and a bounded amount. After a failure the copy may be partly filled. */
int rehearsal_copy_fill(struct rehearsal_copy *copy, const struct rehearsal_source *source, msec_t deadline,
                        struct error *err);
void rehearsal_copy_clear(struct rehearsal_copy *copy);
