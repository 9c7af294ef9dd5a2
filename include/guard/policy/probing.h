/* Which of a container's probes to run next, and what a run of results adds up to, as in the kubelet. */
#pragma once

#include "guard/model/evidence.h"

/* The probe that decides now, or NULL if the container is ready as soon as it runs. */
const struct probe *probing_next(const struct probed_container *container,
                                 const struct container_probes *probes);

/* Takes in the result of the probe that probing_next() gave. With no probe, pass NULL for both. */
void probing_note(const struct probed_container *container, const struct probe *probe,
                  const struct probe_result *result, struct container_probes *probes);

/* The liveness probe, if it is to be run after that one. A ready container that fails it will be killed. */
const struct probe *probing_next_liveness(const struct probed_container *container,
                                          const struct container_probes *probes);
void probing_note_liveness(const struct probed_container *container, const struct probe_result *result,
                           struct container_probes *probes);
