/* Tells the admin, once on each node, of the flag that shortens every later restart of kube-apiserver. */
#pragma once

#include "guard/job/session.h"

/* Call it after `manifest` has replaced a pod with an outage. It says nothing if the flag is of no use there.
 */
void shutdown_hint_give(struct session *session, const char *pod, const struct manifest *manifest);
