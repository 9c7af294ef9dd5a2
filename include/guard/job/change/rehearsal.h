/* Tries a manifest in a harmless pod of its own, while the live pod keeps serving. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/bundle.h"
#include "guard/model/check.h"

/* The pointers are borrowed. */
struct rehearsal_request {
	const struct manifest *manifest;
	/* The rest may be NULL. */
	const struct manifest *live;
	const struct bundle_files *side_files;
	const struct strings *skipped_checks;
	/* Only parse the flags, as `install --rehearse` does. */
	bool flags_only;
	/* Monotonic, or NEVER. */
	msec_t deadline;
};

/*
 * Fails with FAILURE_INPUT if the program refuses its flags or the image cannot be had, and on a signal.
 * Whatever else keeps the rehearsal from an answer, the deadline included, is reported and is a success.
 * It takes no lock, and changes nothing that lasts.
 */
int rehearse(struct session *session, const struct rehearsal_request *request, struct checks *checks,
             struct error *err);
