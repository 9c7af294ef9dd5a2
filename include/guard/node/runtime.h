/*
 * Asks this node's container runtime, over CRI, about sandboxes, containers and images. Only one call writes.
 * Each call blocks, runs the event loop meanwhile, and ends at its deadline (on the monotonic clock) or after
 * RUNTIME_PATIENCE, whichever is first. A failure is FAILURE_GENERAL, or a signal, and names the socket.
 */
#pragma once

#include "guard/model/runtime.h"

#define RUNTIME_PATIENCE SECONDS(10)

struct runtime;

/*
 * Finds the runtime: `endpoint` (the flag's value, or NULL), CONTAINER_RUNTIME_ENDPOINT, /etc/crictl.yaml,
 * then the usual sockets. It fails if one that was named is malformed or takes no connection. Finding none,
 * or "none", is a success, and gives a runtime that sees nothing.
 */
int runtime_open(const char *endpoint, msec_t deadline, struct runtime **opened, struct error *err);
/*
 * For a socket that takes no connection just now, as while the runtime restarts. Calls fail until it is back.
 * NULL if the endpoint is NULL or malformed.
 */
struct runtime *runtime_await(const char *endpoint);
void runtime_free(struct runtime **pointer);

/* Whether there is a runtime to ask. This and all the calls below take NULL for one that sees nothing. */
bool runtime_present(const struct runtime *runtime);
/* Why there is none, such as "/run/crio/crio.sock: Permission denied". NULL if there is one. */
const char *runtime_absence(const struct runtime *runtime);
/* Whether a socket was found that would not take our connection. That deserves a warning. */
bool runtime_refused(const struct runtime *runtime);
/* Whether the flag, the variable or crictl's settings named the runtime that is present. */
bool runtime_was_named(const struct runtime *runtime);
/* The socket's path, or NULL. */
const char *runtime_socket(const struct runtime *runtime);

/* Zero asks for every pod. */
struct sandbox_query {
	const char *namespace;
	const char *name; /* for a static pod, manifest_mirror_name() */
	/* Labels that the pod must have. The runtime knows only equality. */
	const struct label *labels;
	size_t label_count;
	bool only_static; /* a rehearsal's pod is not among them */
	/* Also get each container's exit code, times and log path, at one call for each. */
	bool with_status;
};

/*
 * Replaces `sandboxes` with the matching ones and their containers. It takes one call if there are none, and
 * else two. After a failure, or with no runtime, `sandboxes` is "not seen".
 */
int runtime_list(struct runtime *runtime, const struct sandbox_query *query, msec_t deadline,
                 struct sandboxes *sandboxes, struct error *err);

/* Whether the node has the image, named as in a manifest. */
int runtime_find_image(struct runtime *runtime, const char *image, msec_t deadline,
                       enum image_presence *presence, struct error *err);

/* A running container's first process, in the runtime's PID namespace; 0 if the runtime does not say. */
int runtime_container_pid(struct runtime *runtime, const char *container_id, msec_t deadline, int *pid,
                          struct error *err);

/* The pod's own address, which the caller frees. NULL if it has none, as on the host's network. */
int runtime_sandbox_address(struct runtime *runtime, const char *sandbox_id, msec_t deadline, char **address,
                            struct error *err);

/* Returns once the container has exited. The runtime kills it after the grace period, which adds to our
 * patience. */
int runtime_stop_container(struct runtime *runtime, const char *container_id, msec_t grace_period,
                           struct error *err);
