/* A manifest's probes, with the kubelet's defaults filled in, and what came of running one. */
#pragma once

#include "guard/model/manifest.h"

enum probe_kind {
	PROBE_NONE, /* the manifest has no such probe */
	PROBE_HTTP,
	PROBE_TCP,
	PROBE_GRPC,
	PROBE_UNSUPPORTED, /* an exec probe, or one that makes no sense */
};

struct probe_header {
	const char *name, *value;
};

struct probe {
	enum probe_kind kind;
	const char *unsupported; /* why, for PROBE_UNSUPPORTED */
	bool host_network;       /* the pod's */
	const char *host;        /* NULL for the pod's address */
	int port;                /* a named port has been looked up */
	msec_t timeout, initial_delay, period;
	int64_t success_threshold, failure_threshold;

	bool https;
	const char *path; /* starts with a slash, and may have a query */
	struct probe_header *headers;
	size_t header_count;

	const char *service; /* for gRPC; it may be NULL */
};

/* A container that must keep running for the pod to be ready: a regular one, or a sidecar. */
struct probed_container {
	const char *name, *image;
	bool is_sidecar;
	bool never_pulls;    /* imagePullPolicy is Never */
	bool has_post_start; /* the kubelet starts no further container until this hook has ended */
	struct probe startup, readiness, liveness;
};

struct pod_probes {
	struct arena arena;
	ARRAY(struct probed_container) containers;
	ARRAY(const char *) init_images; /* of the init containers that run to their end */
	bool restarts_always;
	msec_t grace_period;
};

/* Never fails: a probe that cannot be understood is PROBE_UNSUPPORTED. The result outlives the manifest. */
void pod_probes_read(const struct manifest *manifest, struct pod_probes *probes);
void pod_probes_clear(struct pod_probes *probes);

/* How long the kubelet lets the probe fail before it acts. 0 if there is no such probe. */
msec_t probe_allowance(const struct probe *probe);

enum probe_outcome {
	PROBE_NOT_RUN,
	PROBE_CANNOT_RUN, /* not by us, or not from here: it says nothing about the container */
	PROBE_FAILED,
	PROBE_PASSED,
};

/* Who was listening on the probe's port. */
enum probe_listener {
	LISTENER_UNKNOWN,   /* we may not look; believe a pass only once the old container has exited */
	LISTENER_CONTAINER, /* a running container of that sandbox, and nothing else */
	LISTENER_OTHER,     /* another process, such as the old container; the outcome is PROBE_FAILED */
};

enum probe_failure {
	FAILED_UNREACHABLE,
	/* It has answered that we may not ask, or that there is no such path. Waiting does not cure that. */
	FAILED_REFUSED,
	/* It has answered that it is not ready. */
	FAILED_UNREADY,
	FAILED_TIMED_OUT,
};

/* Zero is "not run". */
struct probe_result {
	enum probe_outcome outcome;
	enum probe_listener listener;
	/* A handover's stand-in answers the kubelet on this port. The outcome is still the container's own.
	 */
	bool is_steered;
	/* Why it failed. */
	enum probe_failure failure;
	/* After FAILED_UNREACHABLE: how much the container's first process has worked so far, or 0 if that is
	 * unknown. */
	msec_t work;
	char detail[400]; /* such as "GET https://10.0.0.1:6443/readyz: HTTP 500" */
};

/* Sets the outcome and the detail. */
void probe_result_set(struct probe_result *result, enum probe_outcome outcome, const char *format, ...)
        PRINTF_LIKE(3);
