/* Tries a manifest in a harmless pod of its own, while the live pod keeps serving. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/bundle.h"
#include "guard/model/check.h"
#include "guard/model/rehearsal.h"

/* The pointers are borrowed. */
struct rehearsal_request {
	const struct manifest *manifest;
	/* The rest may be NULL. */
	const struct manifest *live;
	const struct bundle_files *side_files;
	const struct strings *skipped_checks;
	/* Only parse the flags: for `install --rehearse`, and for a repair, which must not be kept waiting.
	 */
	bool flags_only;
	/* Monotonic, or NEVER. */
	msec_t deadline;
};

/*
 * Fails with FAILURE_INPUT if the image cannot be had, if the program refuses its flags or does not start, or
 * if it fails a check that the live one passes. It also fails on a signal. Whatever else keeps the rehearsal
 * from an answer, the deadline included, is reported and is a success.
 *
 * It appends its answers to `checks`: CHECK_REHEARSAL, and for kube-apiserver those of check/cluster.h. It
 * takes no lock, and changes nothing that lasts.
 */
int rehearse(struct session *session, const struct rehearsal_request *request, struct checks *checks,
             struct error *err);
