/* Gathers what the node, etcd and the API server say, and finds the root cause. It changes nothing. */
#pragma once

#include "guard/job/status/node_status.h"

/*
 * Fills in all but the next steps. It fails only if the directories cannot be read, the pod is not known, or
 * on a signal. A source that does not answer gets a few seconds at most, and is then noted as a problem.
 */
int status_gather(struct session *session, const struct status_request *request, struct node_status *status,
                  struct error *err);
