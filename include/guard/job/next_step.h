/* Turns what `status` gathered into a next step for each static pod, and a verdict on the node. */
#pragma once

#include "guard/job/status.h"

/* Fills in each `next_step`. The verdict is VERDICT_DRIFT for the first pod that has drifted or is
 * unreadable. */
void status_conclude(struct node_status *status, const struct layout *layout, struct verdict *verdict);
