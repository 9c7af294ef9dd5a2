/* A static pod that gated pods wait for: what is live, and whether that is confirmed. It confirms it if need
 * be. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/verdict.h"

/* What all the awaited pods of a run share. The session is borrowed. */
struct awaiting {
	struct session *session;
	struct watch_options watch_options;
	/* How long an unconfirmed pod must stay well. */
	msec_t ready_for;
};

struct awaited_pod;

/* Reads the disk, and sends nothing yet. `awaiting` must outlive the result. */
struct awaited_pod *awaited_pod_new(const struct awaiting *awaiting, const char *name);
/* Accepts NULL. */
void awaited_pod_free(struct awaited_pod **awaited);
/* The static pod's name, as it was given. */
const char *awaited_pod_name(const struct awaited_pod *awaited);

/* Reads the disk again. A disk that cannot be read is no failure, but blocks every pod that waits. */
void awaited_pod_read(struct awaited_pod *awaited);
/* If a confirmation is under way, takes in the mirror pod and the time. Sets `*news` if its answer has
 * changed. */
int awaited_pod_observe(struct awaited_pod *awaited, struct deadline deadline, bool *news, struct error *err);

/*
 * VERDICT_OK if the pod is confirmed at `revision` or later, else VERDICT_BLOCKED; with a reason either way.
 * An OK rests on evidence that this very call has gathered. A block costs nothing, unless it starts a
 * confirmation.
 */
int awaited_pod_judge(struct awaited_pod *awaited, int64_t revision, struct deadline deadline,
                      struct verdict *verdict, struct error *err);

/* The monotonic time at which time alone may change the answer, or NEVER. */
msec_t awaited_pod_due(const struct awaited_pod *awaited);
/* Call it before loop_wait(). It brings `*wake` forward. */
int awaited_pod_arm(struct awaited_pod *awaited, struct deadline deadline, msec_t *wake, struct error *err);
