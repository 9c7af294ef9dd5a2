/* What the disk says of each static pod. */
#pragma once

#include "guard/job/status/node_status.h"

/* Lists the pods. One whose files cannot be read is marked `unreadable`, and is no failure. */
int status_read_disk(const struct status_request *request, const char *node, struct node_status *status,
                     struct error *err);
