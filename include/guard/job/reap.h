#pragma once

#include "guard/job/outcome.h"
#include "guard/job/session.h"
#include "guard/policy/reap.h"

/* Evicts the oldest pods first. After a failure, `outcomes` holds what was done before it. */
int reap(struct session *session, const struct reap_rules *rules, const char *labels, int64_t max_evictions,
         struct deadline deadline, struct outcomes *outcomes, struct error *err);
