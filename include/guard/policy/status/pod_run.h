/* One look at a static pod: its state by policy/readiness, and what to show of its containers. */
#pragma once

#include "guard/policy/readiness.h"

/* The pointers lead into the evidence. Zero is "not seen". */
struct pod_run {
	/* By the runtime alone, by the mirror pod alone, and by both. */
	enum pod_state on_node, by_mirror, state;

	/* The JSON word for the containers of `sandbox`, or NULL if the runtime was not seen. */
	const char *word;
	/* The pod's newest sandbox, or NULL, and whether it is the live manifest's. */
	const struct sandbox *sandbox;
	bool is_current;
	/* The container to show. It has a name but no run if it was never created. */
	const char *container_name;
	const struct runtime_container *container;
	/* If that container runs: its run before this one, provided that it failed. */
	const struct runtime_container *last_crash;
	/* What its probe found, if that fails. */
	const char *failed_probe;
};

struct pod_run pod_run_of(const struct static_pod_evidence *evidence, msec_t now);
/* Appends a line for people, such as "container etcd exited with code 2 5s ago, after 3 restarts". */
void pod_run_describe(const struct pod_run *run, msec_t now, struct buffer *out);

/* Whether the pod was seen, and is not well. */
static inline bool pod_state_is_trouble(enum pod_state state)
{
	return state != POD_UNSEEN && state != POD_WELL;
}
