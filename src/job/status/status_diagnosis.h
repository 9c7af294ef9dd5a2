/* Finds the root cause among all that `status` has gathered, and words it. */
#pragma once

#include "guard/job/status/node_status.h"

/* Sets `cause`, and the diagnosis but for its advice, which may be a pod's next step. */
void status_diagnose(struct node_status *status);
/* Appends a clause that says how a pod is not well. */
void status_say_why_unwell(const struct pod_status *pod, struct buffer *out);
