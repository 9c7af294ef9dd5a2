/* Tells a pod that is on its way up from one that is ill. Its state alone cannot: both are "not ready". */
#pragma once

#include "guard/policy/status/pod_run.h"

/* Each step of a start takes less than this. The longest, a new etcd pod, takes 50 s on a quiet node. */
#define STARTUP_TIME SECONDS(90)

/* What can have set a pod starting. These are wall-clock times, and 0 is "not seen". */
struct upheavals {
	msec_t manifest_written;
	msec_t kubelet_started;
	/* The latest start of a pod that this one needs. */
	msec_t dependency_started;
};

/* Its latest crash, unless that is explained by the start of a pod that it needs. NULL if it has none. */
const struct runtime_container *startup_own_crash(const struct pod_run *run,
                                                  const struct upheavals *upheavals);
/* Whether the pod has not crashed, and so little time has passed that it need not work yet. */
bool startup_is_under_way(const struct pod_run *run, const struct upheavals *upheavals, msec_t now);
/* Whether its sandbox is too old, for its restarts, to have been failing from the start. */
bool startup_is_long_past(const struct pod_run *run, msec_t now);
