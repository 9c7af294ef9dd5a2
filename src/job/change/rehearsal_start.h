/* The second part of a rehearsal: starts the program for real, where it can do no harm, and asks how it is.
 */
#pragma once

#include "guard/model/component.h"
#include "rehearsal.h"

/* Zero is empty. */
struct rehearsal_findings {
	/* CHECK_REHEARSAL says whether the program has started, unless another check has failed first. */
	struct checks answers;
	/* Why a failure among them must not refuse the change. It is NULL if one may. */
	const char *doubt;
	/* Why the answers cover less than they usually do, or NULL. */
	const char *omission;
};

/* For a program that has accepted its flags. Failing means that nothing was learnt, and never refuses. */
int rehearsal_start(const struct session *session, const struct rehearsal_request *request,
                    const struct component *component, struct rehearsal_findings *findings,
                    struct error *err);
void rehearsal_findings_clear(struct rehearsal_findings *findings);
