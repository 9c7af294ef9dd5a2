/* One Lease, which a watch keeps current. Each change that the watch brings calls loop_wake(). */
#pragma once

#include "guard/kube/lease.h"
#include "guard/kube/watch.h"

/* Zero follows nothing. It must stay in place. Drive it with the functions of kube/watch.h. */
struct lease_watch {
	struct watch watch;
	struct turn_lease lease;

	/* The rest is private. */
	struct turn_name name;
	struct turn_lease incoming;
};

/* Sends nothing yet. The address's namespace must outlive the watch. */
void lease_watch_open(struct lease_watch *lease_watch, const struct lease_address *address,
                      const struct watch_options *options);
void lease_watch_clear(struct lease_watch *lease_watch);
