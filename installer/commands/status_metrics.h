/* `status` for Prometheus. docs/monitoring.md lists the metrics. */
#pragma once

#include "guard/job/status/status.h"

/* Appends the text format. */
void append_status_metrics(const struct node_status *status, struct buffer *out);
