/* Posts a Kubernetes Event. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/pod.h"

struct event {
	const char *namespace;
	/* What the Event is about. */
	struct owner object;
	const char *component;
	const char *host;
	const char *reason;
	const char *message;
	bool warning;
};

/* A refusal fails at once, even from a server that may be starting: an Event is not worth the wait. */
int kube_post_event(struct client *client, const struct event *event, struct deadline deadline,
                    struct error *err);
