/* Reads a Node's role and readiness, and keeps a set of them. */
#include "guard/model/cluster_node.h"

#include <stdio.h>

static const char *name_of(const struct value *object)
{
	return text_or(value_text(value_get(object, "metadata"), "name"), "");
}

/* It leaves the name out. */
static struct cluster_node parse_state(const struct value *object)
{
	const struct value *labels = value_get(value_get(object, "metadata"), "labels");
	const struct value *status = value_get(object, "status");
	struct cluster_node node = {
	        .is_control_plane = value_get(labels, "node-role.kubernetes.io/control-plane") ||
	                            value_get(labels, "node-role.kubernetes.io/master"),
	};

	snprintf(node.boot_id, sizeof node.boot_id, "%s",
	         text_or(value_text(value_get(status, "nodeInfo"), "bootID"), ""));
	VALUE_FOREACH (condition, value_get(status, "conditions"))
		if (streq(value_text(condition, "type"), "Ready"))
			node.is_lost = !streq(value_text(condition, "status"), "True");
	return node;
}

static struct cluster_node *find(const struct cluster_nodes *nodes, const char *name)
{
	ARRAY_FOREACH (node, nodes->list)
		if (streq(node->name, name))
			return node;
	return NULL;
}

const struct cluster_node *cluster_nodes_find(const struct cluster_nodes *nodes, const char *name)
{
	return find(nodes, name);
}

const char *cluster_nodes_boot_id(const struct cluster_nodes *nodes, const char *name)
{
	const struct cluster_node *node = find(nodes, name);

	return node ? node->boot_id : "";
}

void cluster_nodes_add(struct cluster_nodes *nodes, const struct value *object)
{
	struct cluster_node node = parse_state(object);

	node.name = xstrdup(name_of(object));
	ARRAY_APPEND(nodes->list, node);
}

bool cluster_nodes_update(struct cluster_nodes *nodes, const struct value *object, bool deleted)
{
	struct cluster_node *known = find(nodes, name_of(object));

	if (!known) {
		if (!deleted)
			cluster_nodes_add(nodes, object);
		return !deleted;
	}
	if (deleted) {
		free(known->name);
		*known = nodes->list.items[--nodes->list.count];
		return true;
	}

	struct cluster_node node = parse_state(object);
	bool differs = node.is_control_plane != known->is_control_plane || node.is_lost != known->is_lost ||
	               !streq(node.boot_id, known->boot_id);
	node.name = known->name;
	*known = node;
	return differs;
}

void cluster_nodes_clear(struct cluster_nodes *nodes)
{
	ARRAY_FOREACH (node, nodes->list)
		free(node->name);
	ARRAY_CLEAR(nodes->list);
	nodes->seen = false;
}
