/* Which version of the kubelet this node has. */
#pragma once

#include "guard/model/kubelet.h"

/*
 * Asks the kubelet on PATH, once for the whole run. That takes it a twentieth of a second, so call this only
 * when the answer matters. KUBELET_UNKNOWN if there is none, or if it gives no answer that we understand.
 */
int kubelet_version_of_node(void);
