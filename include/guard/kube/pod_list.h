#pragma once

#include "guard/kube/client.h"
#include "guard/model/pod.h"

/* What the server filters by. NULL members select everything; a node of "" selects unscheduled pods. */
struct pod_query {
	const char *namespace, *labels, *node, *name;
};

void pod_query_encode(const struct pod_query *query, struct buffer *out);

/* A consistent list, read in pages. `version`, unless NULL, receives what a watch can start from. */
int pod_list(struct client *client, const struct pod_query *query, const struct pod_sink *sink,
             char **version, struct error *err);
