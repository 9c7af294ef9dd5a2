/* Each source is asked only once policy/change/turn_step.c has a use for it. */
#include "guard/observe/turn_watch.h"

void turn_watch_open(struct turn_watch *watch, const struct lease_address *address, const char *pod_name,
                     const struct watch_options *options)
{
	*watch = (struct turn_watch){.address = *address, .options = *options, .pod_name = pod_name};
	lease_watch_open(&watch->current, address, options);
}

static void forget_holder(struct turn_watch *watch)
{
	pod_watch_clear(&watch->mirror);
	node_watch_clear(&watch->node);
	lease_watch_clear(&watch->heartbeat);
	free(TAKE(watch->mirror_name));
}

void turn_watch_clear(struct turn_watch *watch)
{
	forget_holder(watch);
	lease_watch_clear(&watch->current);
}

/* A mirror pod from before the mark could be taken for a new one, so each version of the Lease gets a list.
 */
static void follow_holder(struct turn_watch *watch)
{
	forget_holder(watch);
	watch->lease = watch->current.lease;
	if (!turn_is_marked(&watch->lease))
		return;

	watch->node_name = turn_holder_node(&watch->lease.holder);
	if (!is_empty(watch->lease.mark.boot_id))
		node_watch_open(&watch->node, watch->address.client, watch->node_name.text, &watch->options);
	watch->mirror_name = xformat("%s-%s", watch->pod_name, watch->node_name.text);
	const struct query query = {.namespace = watch->address.namespace, .name = watch->mirror_name};
	pod_watch_open(&watch->mirror, watch->address.client, &query, &watch->options, NULL);
}

static void follow_heartbeats(struct turn_watch *watch)
{
	const struct lease_address address = {
	        .client = watch->address.client,
	        .namespace = "kube-node-lease",
	        .name = turn_holder_node(&watch->lease.holder),
	};

	lease_watch_open(&watch->heartbeat, &address, &watch->options);
}

static int sync_holder(struct turn_watch *watch, struct deadline deadline, struct error *err)
{
	struct error problem = {0};

	if (watch->heartbeat.watch.client && watch_sync(&watch->heartbeat.watch, deadline, &problem) < 0) {
		if (!watch->heartbeat.watch.forbidden) {
			*err = problem;
			return -1;
		}
		watch->heartbeat_is_forbidden = true;
		lease_watch_clear(&watch->heartbeat);
	}
	if (!watch->mirror_name)
		return 0;
	if (watch_sync(&watch->mirror.watch, deadline, err) < 0)
		return -1;

	if (!watch->node.watch.client || watch_sync(&watch->node.watch, deadline, &problem) == 0)
		return 0;
	if (!watch->node.watch.forbidden) {
		*err = problem;
		return -1;
	}
	node_watch_clear(&watch->node);
	return 0;
}

int turn_watch_look(struct turn_watch *watch, struct turn_progress *progress, struct deadline deadline,
                    struct error *err)
{
	if (watch_sync(&watch->current.watch, deadline, err) < 0)
		return -1;
	if (!streq(watch->lease.version, watch->current.lease.version))
		follow_holder(watch);

	for (;;) {
		if (sync_holder(watch, deadline, err) < 0)
			return -1;

		const struct turn_evidence evidence = {
		        .lease = &watch->lease,
		        .mirror = watch->mirror.pods.count > 0 ? watch->mirror.pods.items[0] : NULL,
		        .heartbeat = watch->heartbeat.lease.version,
		        .wall_clock = wall_now(),
		        .boot_id = cluster_nodes_boot_id(&watch->node.nodes, watch->node_name.text),
		};
		watch->judgement = turn_judge(progress, &evidence, monotonic_now());

		bool lacks_heartbeats = watch->judgement.needs_heartbeats && !watch->heartbeat.watch.client;
		if (lacks_heartbeats && !watch->heartbeat_is_forbidden)
			follow_heartbeats(watch);
		else if (watch->judgement.state != TURN_RUNNING && watch->mirror_name &&
		         !watch->mirror.watch.fresh)
			watch_ask_again(&watch->mirror.watch);
		else
			return 0;
	}
}

int turn_watch_arm(struct turn_watch *watch, struct deadline deadline, msec_t *wake, struct error *err)
{
	struct watch *sources[] = {&watch->current.watch, &watch->mirror.watch, &watch->node.watch,
	                           &watch->heartbeat.watch};

	*wake = earlier(*wake, watch->judgement.look_again_at);
	for (size_t i = 0; i < LENGTH_OF(sources); i++)
		if (sources[i]->client && watch_arm(sources[i], deadline, wake, err) < 0)
			return -1;
	return 0;
}
