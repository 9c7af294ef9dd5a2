/*
 * A handover: while kube-apiserver is replaced, a copy of the old one takes its new connections. The steering
 * and the stand-in outlive us if we are killed, and go only once the real server is seen to serve.
 */
#pragma once

#include "guard/job/disk.h"

/* The pointers are borrowed. */
struct handover_request {
	/* The pod as it is now. */
	const struct disk *disk;
	const struct manifest *next;
	/* It may be NULL. */
	const struct bundle_files *side_files;
	const struct strings *skipped_checks;
};

struct handover;

/*
 * Starts the stand-in, checks it, and steers to it. If it sets `*begun`, then call handover_finish(), even
 * after a failure.
 */
int handover_begin(struct handover **begun, struct session *session, const struct handover_request *request,
                   struct error *err);
/* Fails unless the stand-in still gets the connections, and is a copy of the manifest that is live. */
int handover_verify(const struct handover *handover, const struct snapshot *snapshot, struct error *err);

enum handover_outcome {
	/* There was no handover, or none that had got as far as steering. */
	HANDOVER_NONE,
	HANDOVER_COMPLETE,
	/* The stand-in or the steering ended before the real server was back, so clients may have had an
	 * outage. */
	HANDOVER_BROKEN,
	/* It is left for `resume`, or another process runs it. */
	HANDOVER_OPEN,
};

/* As JSON spells it. NULL for HANDOVER_NONE. */
const char *handover_outcome_name(enum handover_outcome outcome);

/*
 * Waits up to `patience` for the real server, hands back, and cleans up. If the handover has to stay open,
 * `why` is unconfirmed, and says what is left. It fails only on a signal.
 */
int handover_finish(struct handover *handover, msec_t patience, enum handover_outcome *outcome,
                    struct verdict *why, struct error *err);
/* Lets go of the handover. What has not been cleaned up stays. */
void handover_free(struct handover **pointer);

/* Like handover_finish(), for a handover whose process is gone, if there is one. It also fails on a bad file.
 */
int handover_resume(struct session *ours, msec_t patience, enum handover_outcome *outcome,
                    struct verdict *why, struct error *err);
/* Before the kubelet starts: removes what is left on the node. An EndpointSlice is left for a later `resume`.
 */
int handover_resume_at_boot(struct session *session, struct error *err);

/* Whether a stand-in serves for this pod now. */
bool handover_is_serving(const struct layout *layout, const char *pod);
