/* `status` for people. */
#pragma once

#include "guard/job/status/status.h"

/* Prints the root cause, if there is one, and then a block of rows for each static pod. `node` may be NULL.
 */
void print_status_screen(const struct node_status *status, const struct layout *layout, const char *node);
