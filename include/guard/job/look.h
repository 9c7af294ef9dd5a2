/* One read-only look at a selection of pods, from the API server or from a file. */
#pragma once

#include "guard/job/session.h"

/*
 * Gives the sink the pods on the session's node and in its namespace that have the labels (or NULL). They
 * come from `file` unless it is NULL. A node or a namespace that the source does not know is an error.
 */
int look_at_pods(struct session *session, const char *file, const char *labels, const struct pod_sink *sink,
                 struct deadline deadline, struct error *err);
