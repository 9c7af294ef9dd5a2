/* A set of pods that a watch keeps current. Each change that the watch brings calls loop_wake(). */
#pragma once

#include "guard/kube/pods.h"
#include "guard/kube/watch.h"
#include "guard/model/pod_set.h"

/* Both functions are optional. They are called from the event loop, so they must not make a request. */
struct pod_observer {
	/* Pods that it turns down are treated as absent. */
	bool (*keep)(void *context, const struct pod *pod);
	/* Either pod may be NULL. For the pods of the first list, the watch's `listed` is still false. */
	void (*changed)(void *context, const struct pod *before, const struct pod *after);
	void *context;
};

/* Zero follows nothing. It must stay in place. Drive it with the functions of kube/watch.h. */
struct pod_watch {
	struct watch watch;
	struct pod_set pods;

	struct pod_observer observer;
	/* The pods of a list that is under way. */
	struct pod_set incoming;
};

/* The query's type is taken to be pods. `observer` may be NULL. */
void pod_watch_open(struct pod_watch *pod_watch, struct client *client, const struct query *query,
                    const struct watch_options *options, const struct pod_observer *observer);
void pod_watch_clear(struct pod_watch *pod_watch);
