/* Applies lists and events to the set of Nodes. */
#include "guard/observe/node_watch.h"

#include "guard/base/limits.h"
#include "guard/base/loop.h"

static const struct resource_type node_type = {.resource = "nodes", .list_kind = "NodeList"};

static int on_event(void *context, const struct value *object, bool deleted, struct error *err)
{
	struct node_watch *node_watch = context;

	if (node_watch->nodes.list.count >= LIMIT_PODS)
		return fail_limit(err, "it adds more than the limit of %d nodes", LIMIT_PODS);
	if (cluster_nodes_update(&node_watch->nodes, object, deleted))
		loop_wake();
	return 0;
}

static int on_list_item(void *context, const struct value *object, struct error *err)
{
	struct node_watch *node_watch = context;

	(void)err;
	cluster_nodes_add(&node_watch->incoming, object);
	return 0;
}

static void on_list_reset(void *context)
{
	struct node_watch *node_watch = context;

	cluster_nodes_clear(&node_watch->incoming);
}

static void on_listed(void *context)
{
	struct node_watch *node_watch = context;

	cluster_nodes_clear(&node_watch->nodes);
	node_watch->nodes = TAKE(node_watch->incoming);
	node_watch->nodes.seen = true;
}

void node_watch_open(struct node_watch *node_watch, struct client *client, const char *name,
                     const struct watch_options *options)
{
	const struct watch_handler handler = {
	        .list = {.add = on_list_item, .reset = on_list_reset, .context = node_watch},
	        .listed = on_listed,
	        .changed = on_event,
	};

	*node_watch = (struct node_watch){0};
	watch_open(&node_watch->watch, client, &(struct query){.type = &node_type, .name = name}, options,
	           &handler);
}

void node_watch_clear(struct node_watch *node_watch)
{
	watch_clear(&node_watch->watch);
	cluster_nodes_clear(&node_watch->nodes);
	cluster_nodes_clear(&node_watch->incoming);
}
