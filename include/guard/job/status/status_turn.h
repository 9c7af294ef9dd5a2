/* What `status` says of the turn to restart a static pod. */
#pragma once

#include "guard/kube/client.h"
#include "guard/policy/change/turn_step.h"

/* Zero is "not seen". */
struct turn_status {
	bool seen;
	struct turn_name lease_name;
	struct turn_lease lease;
	/* The holder's node. It is empty if the turn is free. */
	struct turn_name node;
	/* One look cannot show that a turn has lapsed, or that its holder has kept its pod. */
	struct turn_judgement judgement;
};

/* Looks once at the turn of the static pods that have this namespace and metadata.name. */
int turn_status_read(struct client *client, const char *namespace, const char *name, struct deadline deadline,
                     struct turn_status *turn, struct error *err);
