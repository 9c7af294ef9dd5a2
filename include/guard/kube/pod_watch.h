/*
 * A set of pods, kept current by a list and then a watch, or by polling where watching is not permitted.
 * Every command that waits on pods does so here.
 */
#pragma once

#include "guard/kube/pod_list.h"
#include "guard/model/pod_set.h"

/* Set the first group and zero the rest. It must stay in place. */
struct pod_watch {
	struct client *client;
	struct pod_query query;
	msec_t poll_interval;
	msec_t renewal; /* how long one watch lasts; 0 derives it from the client's budget */
	bool (*keep)(void *context, const struct pod *pod); /* optional */
	/* Optional. Either pod may be NULL. `listed` is still false for the pods of the first list. */
	void (*on_change)(void *context, const struct pod *before, const struct pod *after);
	void *context;

	struct pod_set pods;
	bool listed;
	bool fresh;   /* nothing was waited for since the last list */
	bool changed; /* since the last pod_watch_wait() began */
	char *version;
	msec_t list_at;    /* when the next list is due */
	msec_t watch_at;   /* the earliest start of the next watch */
	msec_t poll_until; /* since a watch was forbidden */
	msec_t watch_started, pause;
	struct buffer parameters;
	struct call call;
};

/* Lists now. */
int pod_watch_refresh(struct pod_watch *watch, struct error *err);
/* Lists if that is due. */
int pod_watch_sync(struct pod_watch *watch, struct error *err);
/* Sleeps until a watch's pods change, a list is due, `fd` (or -1) is readable, or the time. */
int pod_watch_wait(struct pod_watch *const *watches, size_t count, msec_t until, int fd, struct error *err);
/* Ends the watch until the next wait. The pods stay. */
void pod_watch_suspend(struct pod_watch *watch);
void pod_watch_clear(struct pod_watch *watch);

/* Returns 1 if satisfied, 0 if not, -1 on error. It may bring `wake` forward, to be asked again by then. */
typedef int pod_judge(void *context, const struct pod_set *pods, msec_t *wake, struct error *err);

/* Waits until the judge is satisfied with a fresh, consistent list: 1; or until the deadline: 0. */
int pod_watch_until(struct pod_watch *watch, msec_t deadline, pod_judge *judge, void *context,
                    struct error *err);

/* Applies one event of the stream to the watch that is the context. Exposed for fuzzing. */
int pod_watch_apply(void *context, struct document *event, struct error *err);
