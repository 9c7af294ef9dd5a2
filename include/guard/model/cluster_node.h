/* The cluster's Nodes, reduced to what the look at a static pod's peers needs. */
#pragma once

#include "guard/codec/value.h"

struct cluster_node {
	char *name;
	bool is_control_plane;
	/* Its Ready condition is False or Unknown. A Node that has none is given the benefit of the doubt. */
	bool is_lost;
	/* It changes when the node restarts. It may be empty. */
	char boot_id[64];
};

/* Zero is "not seen". */
struct cluster_nodes {
	bool seen;
	ARRAY(struct cluster_node) list;
};

/* The Node of this name, or NULL. It is good until the set next changes. */
const struct cluster_node *cluster_nodes_find(const struct cluster_nodes *nodes, const char *name);
/* The boot of the Node of this name, or "". */
const char *cluster_nodes_boot_id(const struct cluster_nodes *nodes, const char *name);
/* Adds a Node that the set does not have. */
void cluster_nodes_add(struct cluster_nodes *nodes, const struct value *object);
/* Adds, replaces or removes a Node, and returns whether that made any difference. */
bool cluster_nodes_update(struct cluster_nodes *nodes, const struct value *object, bool deleted);
void cluster_nodes_clear(struct cluster_nodes *nodes);
