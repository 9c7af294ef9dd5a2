/* Sends one probe to an address, and judges the answer by the kubelet's rules. It never uses a proxy. */
#pragma once

#include "guard/model/probe.h"

/* Sets the result's outcome and detail. `host` is an address or a name. It fails only on a signal. */
int probe_request(const struct probe *probe, const char *host, msec_t deadline, struct probe_result *result,
                  struct error *err);
