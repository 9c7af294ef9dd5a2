/*
 * An API server that stops takes its address out of the `kubernetes` Service. If that was the only one, pods
 * are refused before the steering sees them. A second EndpointSlice with the same address keeps the Service
 * open.
 */
#pragma once

#include "guard/kube/client.h"

/* How many addresses the API servers have published. */
int service_count_endpoints(struct client *client, struct deadline deadline, size_t *count,
                            struct error *err);
/* Creates a copy, with this name, of the API servers' own EndpointSlice. */
int service_add_slice(struct client *client, const char *name, struct deadline deadline, struct error *err);
/* It is no failure if there is none. */
int service_delete_slice(struct client *client, const char *name, struct deadline deadline,
                         struct error *err);
