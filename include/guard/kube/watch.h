/*
 * Follows objects of any kind: a list and then a watch, or repeated lists where watching is not permitted.
 * A job observes with watch_sync() or watch_update(), and calls watch_arm() before each loop_wait().
 */
#pragma once

#include "guard/kube/list.h"

/* Keeps the objects. It is called from the event loop, and calls loop_wake() for a change that matters. */
struct watch_handler {
	/* Receives a new list. The objects from before stay valid until `listed` is called. */
	struct list_sink list;
	void (*listed)(void *context);
	/* An object was added or changed, or else deleted. Both functions get `list.context`. */
	int (*changed)(void *context, const struct value *object, bool deleted, struct error *err);
};

struct watch_options {
	/* How often to list where we may not watch. */
	msec_t poll_interval;
	/* How long one watch lasts. With 0, that follows from the deadline's length. */
	msec_t renewal;
	/* List once more just before the deadline, so that a silent watch cannot cost the whole wait. */
	bool last_look;
	/* See struct retry. */
	bool patient;
};

/* Zero follows nothing. It must stay in place. */
struct watch {
	struct client *client;
	struct query query;
	struct watch_options options;
	struct watch_handler handler;

	/* A list has been completed. */
	bool listed;
	/* The objects are those of a consistent list, and nothing has been waited for since. */
	bool fresh;
	/* watch_sync() has failed because we may not list these objects. */
	bool forbidden;
	char *version;

	/* The rest is private. The times are monotonic. */
	struct listing listing;
	msec_t list_began_at;
	msec_t list_due;
	msec_t not_before;
	msec_t polling_until;
	struct call stream;
	struct buffer parameters;
	msec_t stream_began_at;
	msec_t pause;
};

/* Sends nothing yet. The query's strings must outlive the watch. */
void watch_open(struct watch *watch, struct client *client, const struct query *query,
                const struct watch_options *options, const struct watch_handler *handler);
void watch_clear(struct watch *watch);

/* If a list is due, runs the loop until it is done. */
int watch_sync(struct watch *watch, struct deadline deadline, struct error *err);
/* The same without blocking, for a job that has other evidence to go on. It may bring `*wake` forward. */
int watch_update(struct watch *watch, struct deadline deadline, msec_t *wake, struct error *err);
/* Makes a list due now, unless one is under way. A verdict of "clear" or "ready" needs a fresh one. */
void watch_ask_again(struct watch *watch);

/* Makes sure that a change will end the next loop_wait(), and brings `*wake` forward to the next list. */
int watch_arm(struct watch *watch, struct deadline deadline, msec_t *wake, struct error *err);
/* Ends any request until the watch is next used. The objects stay. */
void watch_suspend(struct watch *watch);

/*
 * Whether a failure of watch_sync() was only our own deadline cutting a later list short. The server is then
 * not to blame, and the verdict on the objects as they were stands.
 */
bool watch_ran_out_of_time(const struct watch *watch, struct deadline deadline, const struct error *err);

/* Applies one event of the stream to the watch that is the context. It is here for the fuzzer. */
int watch_apply_event(void *context, struct document *event, struct error *err);
