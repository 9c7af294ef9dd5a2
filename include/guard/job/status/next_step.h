/* Turns what `status` gathered into a next step for each static pod, and a verdict on the node. */
#pragma once

#include "guard/job/status/status.h"

/* Fills in each pod's `next_step`, and the advice of the diagnosis. */
void status_conclude(struct node_status *status, const struct layout *layout);

/* Sets the verdict to VERDICT_DRIFT for the first pod that has drifted or cannot be read, if there is one. */
void status_judge_drift(const struct node_status *status, struct verdict *verdict);
/*
 * Sets it to VERDICT_UNHEALTHY for a root cause, or the first pod that is not well, has a duplicate or is on
 * an abandoned trial. A pod that could not be seen is not well, unless we were told not to ask the API
 * server.
 */
void status_judge_strictly(const struct node_status *status, bool offline, struct verdict *verdict);
