/* `status` for programs. docs/status.md lists the keys. */
#pragma once

#include "guard/codec/json_write.h"
#include "guard/job/status/status.h"

/* Adds the members to a document that has been begun. `node` may be NULL. */
void put_status(struct json_writer *json, const struct node_status *status, const struct layout *layout,
                const char *node);
