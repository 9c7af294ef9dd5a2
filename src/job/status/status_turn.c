/* The same look that a waiting node takes, made once. */
#include "guard/job/status/status_turn.h"

#include "guard/observe/turn_watch.h"

int turn_status_read(struct client *client, const char *namespace, const char *name, struct deadline deadline,
                     struct turn_status *turn, struct error *err)
{
	const struct lease_address address = {
	        .client = client, .namespace = namespace, .name = turn_lease_name(name)};
	AUTO(turn_watch_clear) struct turn_watch watch = {0};
	struct turn_progress progress = {0};

	turn_watch_open(&watch, &address, name,
	                &(struct watch_options){.poll_interval = deadline_length(deadline)});
	if (turn_watch_look(&watch, &progress, deadline, err) < 0)
		return -1;

	/* A turn that is over is shown as the next node will find it. */
	if (watch.judgement.state != TURN_RUNNING)
		turn_end(&watch.lease, watch.judgement.state);
	*turn = (struct turn_status){
	        .seen = true,
	        .lease_name = address.name,
	        .lease = watch.lease,
	        .node = turn_holder_node(&watch.lease.holder),
	        .judgement = watch.judgement,
	};
	return 0;
}
