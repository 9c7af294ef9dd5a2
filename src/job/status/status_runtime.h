/* What the container runtime says of each static pod. */
#pragma once

#include "guard/job/status/node_status.h"

/* Fails only on a signal. A runtime that does not answer is noted in `runtime_problem`. */
int status_ask_runtime(struct session *session, struct node_status *status, struct error *err);
