/* Looks up a node or a namespace. A mistyped name would otherwise look like one with no pods. */
#pragma once

#include "guard/kube/client.h"

/* Fails if the server says that either does not exist. Either may be NULL. A refusal to say is no failure. */
int kube_check_exists(struct client *client, const char *node, const char *namespace,
                      struct deadline deadline, struct error *err);

/* Gives the Node's hostname label, or NULL. Sets `forbidden` rather than fail if we may not read the Node. */
int kube_node_hostname(struct client *client, const char *node, struct deadline deadline, char **hostname,
                       bool *forbidden, struct error *err);
