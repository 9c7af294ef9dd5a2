/* Lifts our scheduling gate. It acts on current state, not on events, so no pod can come too late. */
#pragma once

#include "guard/job/outcome.h"
#include "guard/job/session.h"
#include "guard/store/store.h"

struct ungate_request {
	const struct layout *layout;
	const char *gate;
	msec_t ready_for;
};

/* Waits only for a Healthy static pod to prove itself, and to get past conflicts. */
int ungate_once(struct session *session, const struct ungate_request *request, struct deadline deadline,
                struct outcomes *outcomes, struct error *err);
/* Ends only by a signal, or by a failure at the start that is no outage. `outcomes` are the last round's. */
int ungate_watch(struct session *session, const struct ungate_request *request, struct outcomes *outcomes,
                 struct error *err);
