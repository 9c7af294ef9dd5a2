/* Keeps the evidence on a turn fresh: the Lease, its holder's mirror pod, and that node's boot and
 * heartbeats. */
#pragma once

#include "guard/observe/lease_watch.h"
#include "guard/observe/node_watch.h"
#include "guard/observe/pod_watch.h"
#include "guard/policy/change/turn_step.h"

/* Zero follows nothing. It must stay in place. */
struct turn_watch {
	/* As of the last look. */
	struct turn_lease lease;
	struct turn_judgement judgement;
	struct lease_watch current;

	/* The rest is private. */
	struct lease_address address;
	struct watch_options options;
	const char *pod_name;
	char *mirror_name;
	struct pod_watch mirror;
	struct turn_name node_name;
	struct node_watch node;
	struct lease_watch heartbeat;
	bool heartbeat_is_forbidden;
};

/* Sends nothing yet. `pod_name` is the manifests' metadata.name, and is borrowed. */
void turn_watch_open(struct turn_watch *watch, const struct lease_address *address, const char *pod_name,
                     const struct watch_options *options);
void turn_watch_clear(struct turn_watch *watch);

/* Observes and judges. Only a fresh list of the mirror pod can show that a marked turn is over. */
int turn_watch_look(struct turn_watch *watch, struct turn_progress *progress, struct deadline deadline,
                    struct error *err);
/* Call it before loop_wait(), so that new evidence ends the wait. It may bring `*wake` forward. */
int turn_watch_arm(struct turn_watch *watch, struct deadline deadline, msec_t *wake, struct error *err);
