/* Only times are compared here. policy/readiness says what state the pod is in. */
#include "guard/policy/status/startup.h"

/* A program that refuses its settings has exited by then. One that misses its server waits for longer. */
#define TIME_TO_REFUSE SECONDS(5)
/* The longest that a failing run and the kubelet's back-off take together. */
#define LONGEST_CRASH_LOOP MINUTES(10)

const struct runtime_container *startup_own_crash(const struct pod_run *run,
                                                  const struct upheavals *upheavals)
{
	const struct runtime_container *crash = streq(run->word, "exited") ? run->container : run->last_crash;

	/* The containers of a pod that was replaced, or that ran before the boot, were stopped. */
	if (!crash || !run->is_current || !run->sandbox->ready)
		return NULL;

	/* The controller manager and the scheduler exit whenever the API server is away for ten seconds. */
	bool lost_its_server = crash->finished_at - crash->started_at > TIME_TO_REFUSE &&
	                       crash->finished_at < upheavals->dependency_started + STARTUP_TIME / 3;
	return lost_its_server ? NULL : crash;
}

bool startup_is_under_way(const struct pod_run *run, const struct upheavals *upheavals, msec_t now)
{
	const struct runtime_container *crash = startup_own_crash(run, upheavals);
	msec_t latest = later(upheavals->kubelet_started, upheavals->dependency_started);

	if (crash && (crash == run->container || now - crash->finished_at < LONGEST_CRASH_LOOP))
		return false;
	/* With no sign of a kubelet, nothing says that a pod is coming. */
	if (!run->sandbox && !upheavals->kubelet_started)
		return false;

	latest = later(latest, upheavals->manifest_written);
	if (run->sandbox)
		latest = later(latest, run->sandbox->created_at);
	if (run->container)
		latest = later(latest, run->container->started_at);
	/* A time in the future is from before the clock was set back, and must not excuse a pod for good. */
	return latest <= now + SECONDS(1) && now - latest < STARTUP_TIME;
}

bool startup_is_long_past(const struct pod_run *run, msec_t now)
{
	if (!run->is_current || !run->container)
		return false;
	return (now - run->sandbox->created_at) / LONGEST_CRASH_LOOP > run->container->attempt + 6;
}
