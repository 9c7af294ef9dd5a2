/* All that we have seen of one static pod. "Not seen" is never the same as "seen to be absent". */
#pragma once

#include "guard/model/cutover.h"
#include "guard/model/probe.h"
#include "guard/model/runtime.h"

/* What our own probes say of one run of a container. */
enum probe_state {
	PROBES_FAILING,
	/* It has passed, and has since failed fewer times than the kubelet would tolerate. */
	PROBES_WAVERING,
	PROBES_PASSING,
	/* We cannot run them, so only the mirror pod can tell. */
	PROBES_UNKNOWN,
};

/* Zero has not been probed yet. */
struct container_probes {
	/* The run that the rest is about. */
	char container_id[129];
	enum probe_state state;
	bool passed_startup;
	int64_t passes_in_a_row;
	int64_t failures_in_a_row;
	/* Of the liveness probe, where it runs beside a readiness probe. */
	bool passed_liveness;
	int64_t liveness_failures_in_a_row;
	/* What the last probe found, and whether that was the liveness probe. */
	char detail[400];
	enum probe_failure failure;
	msec_t work;
	bool is_of_liveness;
	/* The kubelet's probes reach a handover's stand-in, so its word on the container is worthless. */
	bool is_steered;
};

/* The pointers are borrowed. */
struct static_pod_evidence {
	/* What the live manifest asks for. */
	const struct pod_probes *spec;
	const char *revision_label;
	struct cutover cutover;

	/* From the API server. If it was seen and `mirror` is NULL, there is no mirror pod. */
	bool mirror_seen;
	const struct pod *mirror;
	/* The mirror pod comes from a consistent list that has only just been made. */
	bool mirror_is_fresh;

	/* From the container runtime: every sandbox with the pod's name. */
	const struct sandboxes *sandboxes;
	/* One for each container of `spec`, in the same order. */
	const struct container_probes *probes;
	/* An image that a container needs and that the node does not have, or NULL. */
	const char *absent_image;
	bool absent_image_is_never_pulled;

	/* Why a source was not seen, or NULL. */
	const char *problem;
};
