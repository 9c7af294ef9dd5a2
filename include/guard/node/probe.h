/* Runs a manifest's probe as the kubelet would, and finds out who answered. It never uses a proxy. */
#pragma once

#include "guard/model/probe.h"
#include "guard/node/runtime.h"

/*
 * Probes a running container once. It blocks for the probe's timeout at most, plus a question or two to the
 * runtime, and runs the event loop meanwhile. Delays, periods and thresholds are the caller's to apply.
 *
 * The outcome is PROBE_CANNOT_RUN for an exec probe, or if we are not on the node's network, as in most pods.
 * It is PROBE_NOT_RUN for PROBE_NONE, or if `deadline` cut the probe short. It fails only on a signal.
 */
int probe_run(struct runtime *runtime, const struct sandbox *sandbox,
              const struct runtime_container *container, const struct probe *probe, msec_t deadline,
              struct probe_result *result, struct error *err);
