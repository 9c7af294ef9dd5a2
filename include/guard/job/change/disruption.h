/* Gathers the evidence on whether this node's static pod is serving now. */
#pragma once

#include "guard/job/disk.h"
#include "guard/policy/change/disruption.h"

/*
 * Judges the pod of the snapshot's live manifest by the runtime, by our own probes, and by what the caller
 * has seen of the mirror pod, which may be NULL. It asks the API server nothing, and fails only on a signal.
 * It takes a few seconds if the pod runs and fails its probe.
 */
int disruption_judge(struct session *session, const struct snapshot *snapshot, const struct pod *mirror,
                     enum pod_state *service, struct error *err);

/* The same for a caller with no API server. In doubt, as with no runtime, the pod is not down. */
int disruption_pod_is_down(struct session *session, const char *pod, bool *down, struct error *err);
