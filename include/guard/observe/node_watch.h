/* The cluster's Nodes, which a watch keeps current. A change of role, readiness or boot calls loop_wake(). */
#pragma once

#include "guard/kube/watch.h"
#include "guard/model/cluster_node.h"

/* Zero follows nothing. It must stay in place. Drive it with the functions of kube/watch.h. */
struct node_watch {
	struct watch watch;
	struct cluster_nodes nodes;

	/* The Nodes of a list that is under way. */
	struct cluster_nodes incoming;
};

/* Sends nothing yet. `name` is that of one Node, or NULL for all, and must outlive the watch. */
void node_watch_open(struct node_watch *node_watch, struct client *client, const char *name,
                     const struct watch_options *options);
void node_watch_clear(struct node_watch *node_watch);
