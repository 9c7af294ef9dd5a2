/* `status` for people. */
#pragma once

#include "guard/job/status/status.h"

/* A pod that the request names is shown in full. `node` may be NULL. */
void print_status_screen(const struct node_status *status, const struct status_request *request,
                         const char *node);
