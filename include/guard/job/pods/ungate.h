/* Lifts our scheduling gate from the pods that are pinned to this node, once their checks have passed. */
#pragma once

#include "guard/job/pods/outcome.h"
#include "guard/job/session.h"

struct ungate_request {
	const char *gate;
	/* How long an unconfirmed revision must stay well. */
	msec_t ready_for;
};

/*
 * Releases the pods that it can, and gives an outcome for each pod. It waits only for what time alone will
 * bring before the deadline. A refused patch fails the run, after the other pods have had their turn.
 */
int ungate_once(struct session *session, const struct ungate_request *request, struct deadline deadline,
                struct outcomes *outcomes, struct error *err);

/* Does the same until a signal comes, so it always fails. Apart from that, only a refusal at its start ends
 * it. */
int ungate_watch(struct session *session, const struct ungate_request *request, struct error *err);
