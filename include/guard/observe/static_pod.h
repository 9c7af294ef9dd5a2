/* Keeps the evidence on one static pod fresh: its mirror pod, its sandboxes, its probes and its images. */
#pragma once

#include "guard/model/evidence.h"
#include "guard/model/snapshot.h"
#include "guard/node/runtime.h"
#include "guard/observe/pod_watch.h"

/* Where evidence can come from. Either the client or the runtime may be NULL. */
struct evidence_sources {
	struct client *client;
	struct watch_options watch_options;
	struct runtime *runtime;
	const char *node;
};

/* Zero follows nothing. It must stay in place. */
struct static_pod_watch {
	/* As of the last update. */
	struct static_pod_evidence evidence;
	/* Why the API server or the runtime failed in the last update. The code is 0 if it did not. */
	struct error api_problem;
	struct error runtime_problem;

	/* The mirror pod's, which the sandbox has too. */
	char *namespace;
	char *name;
	struct pod_watch mirror;

	/* The wall clock at the node's boot, as it was at the cutover. The owner may correct it after
	 * opening. */
	msec_t booted_at;

	/* The rest is private. */
	struct runtime *runtime;
	char *revision_label;
	struct pod_probes spec;
	struct sandboxes sandboxes;
	bool has_had_sandbox;
	struct container_probes *probes;
	msec_t probes_due;
	msec_t api_retry_at;
};

/* Follows the pod of the snapshot's live manifest, which must be a Pod. It sends nothing yet. */
void static_pod_watch_open(struct static_pod_watch *watch, const struct evidence_sources *sources,
                           const struct snapshot *snapshot);
void static_pod_watch_clear(struct static_pod_watch *watch);

/*
 * Brings the evidence up to date, and `*wake` forward to when it will be stale. It never waits for the API
 * server. A source that fails is "not seen", so this fails only on a signal.
 */
int static_pod_watch_update(struct static_pod_watch *watch, struct deadline deadline, msec_t *wake,
                            struct error *err);
/* Call it before loop_wait(), so that a change to the mirror pod ends the wait. It fails only on a signal. */
int static_pod_watch_arm(struct static_pod_watch *watch, struct deadline deadline, msec_t *wake,
                         struct error *err);
