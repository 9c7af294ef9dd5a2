/* The checks of `status` that ask etcd and the API server as their clients would. They only read. */
#pragma once

#include "guard/job/status/node_status.h"

/* Call it once the pods have been judged. It fails only on a signal. */
int status_check_services(const struct session *session, msec_t timeout, struct node_status *status,
                          struct error *err);
