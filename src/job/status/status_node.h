/* The checks of `status` that read only this node: the host, its address, the certificates and each manifest.
 */
#pragma once

#include "guard/job/status/node_status.h"

/* Call it once the pods have been judged. It fails only on a signal. */
int status_check_node(const struct session *session, struct node_status *status, struct error *err);
