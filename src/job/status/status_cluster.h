/* What the API server says of each static pod, and of its installers. */
#pragma once

#include "guard/job/status/node_status.h"

/* Notes the namespaces that have the pods or their installers. Call it before the others. */
void status_find_namespaces(const struct session *session, struct node_status *status);
/* Fails only on a signal. A server that does not answer is noted in `cluster_problem`. */
int status_ask_cluster(struct session *session, msec_t timeout, struct node_status *status,
                       struct error *err);
/* Judges the installers by whichever sources were seen, and adds each mirror pod to its pod's evidence. */
void status_judge_namespaces(const struct session *session, struct node_status *status);
/* Notes the flags in which each pod of the control plane differs from its peers. Fails only on a signal. */
int status_compare_peers(const struct session *session, struct node_status *status, struct error *err);
