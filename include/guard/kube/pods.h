/* Lists pods, reduced to our model as they arrive. */
#pragma once

#include "guard/kube/list.h"
#include "guard/model/pod.h"

extern const struct resource_type pod_type;

/* The query's type is taken to be pods. */
int pod_list(struct client *client, const struct query *query, const struct pod_sink *sink,
             struct deadline deadline, struct error *err);
