/* The requests that we make besides listing and watching pods. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/pod.h"

/* Fails if the server says that either, unless NULL, does not exist. Not being allowed to ask is no failure.
 */
int kube_check_exists(struct client *client, const char *node, const char *namespace, struct error *err);
/* The Node's hostname label, or NULL. Sets `forbidden` rather than fail if we may not read it. */
int kube_node_hostname(struct client *client, const char *node, char **hostname, bool *forbidden,
                       struct error *err);

struct event {
	const char *namespace;
	struct owner object;
	const char *component, *host, *reason, *message;
	bool warning;
};

int kube_post_event(struct client *client, const struct event *event, struct error *err);

/* Returns ANSWER_OK, ANSWER_NOT_FOUND (also if another pod has the name now), or ANSWER_PROTECTED with why.
 */
int kube_evict(struct client *client, const struct pod *pod, struct buffer *refusal, struct error *err);

struct gate_removal {
	const char *namespace, *name, *uid, *version; /* of the pod that was judged */
	const char *gate;
	size_t index;
};

/* Returns ANSWER_OK, ANSWER_NOT_FOUND, or ANSWER_CONFLICT if the pod has changed in any way. */
int kube_remove_gate(struct client *client, const struct gate_removal *removal, struct error *err);
