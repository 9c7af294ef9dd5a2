/* The checks of addresses and ports. They apply to a pod on the host's network. */
#pragma once

#include "node_inspection.h"

/* What the program listens on, what it advertises and what its probes ask are addresses of this node. */
void inspect_addresses(struct inspection *inspection);
/* It listens where it advertises, and no other process has those ports. */
void inspect_ports(struct inspection *inspection);
/* The flags let the kubelet's probes through. This one applies to any pod. */
void inspect_probes(struct inspection *inspection);
