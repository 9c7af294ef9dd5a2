/* What the container runtime shows of one static pod, and which pod's trouble explains the others'. */
#pragma once

#include "guard/model/probe.h"
#include "guard/model/runtime.h"

/* Each state that means trouble is worse than those after it. */
enum run_state {
	RUN_NOT_SEEN,
	RUN_ABSENT,   /* the runtime has no such pod */
	RUN_EXITED,   /* a container has ended that should run */
	RUN_STARTING, /* a container has yet to be created or started */
	RUN_UNREADY,  /* all run, but a probe fails */
	RUN_RUNNING,
	RUN_FINISHED, /* it ran to its end, and is not meant to be restarted */
};

/* The pointers lead into the evidence that was judged. Zero is "not seen". */
struct pod_run {
	enum run_state state;
	/* The pod's newest sandbox, or NULL. */
	const struct sandbox *sandbox;
	/* The container that decides the state. It has a name but no run if it was never created. */
	const char *container_name;
	const struct runtime_container *container;
	/* If that container runs: its run before this one, provided that it failed. */
	const struct runtime_container *last_crash;
};

/* Judges the pod of this name. `wanted` is from its manifest, and is empty if that cannot be read. */
struct pod_run pod_run_judge(const struct sandboxes *sandboxes, const char *namespace, const char *name,
                             const struct pod_probes *wanted);
/* Makes a pod that runs RUN_UNREADY, because of this one of its containers. */
void pod_run_note_failed_probe(struct pod_run *run, const struct runtime_container *container);
/* Appends a line for people, such as "container etcd exited with code 2 (Error) 5s ago, after 3 restarts". */
void pod_run_describe(const struct pod_run *run, msec_t now, struct buffer *out);

bool run_state_is_trouble(enum run_state state);
/* The word for JSON, or NULL for RUN_NOT_SEEN. */
const char *run_state_name(enum run_state state);

/* A control plane comes up in this order, and each tier needs those before it. */
enum tier {
	TIER_ETCD,
	TIER_API_SERVER,
	TIER_API_CLIENT, /* the controller manager and the scheduler */
	TIER_OTHER,      /* nothing is known of what it needs */
};

/* By the manifest's metadata.name, which kubeadm and OpenShift choose alike. Accepts NULL. */
enum tier tier_of(const char *name);
/* Whether a pod of one tier cannot work without a pod of the other. */
bool tier_needs(enum tier tier, enum tier other);
