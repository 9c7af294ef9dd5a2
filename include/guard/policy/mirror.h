/* Whether a static pod's mirror pod stands for the live manifest, and whether it has proved itself. */
#pragma once

#include "guard/policy/health.h"

/* What we knew when a manifest went live, by which to tell its mirror pod from the one before. */
struct arrival {
	msec_t at;                /* wall clock; 0 if the Pod did not change, as far as we know */
	msec_t replaced_at;       /* when the manifest that it replaced had arrived */
	bool label_is_new;        /* its revision label differs from that manifest's */
	bool returning;           /* it was live before, so its old mirror pod may never have gone */
	bool mirror_known;        /* we looked at the mirror pod beforehand, */
	char replaced_mirror[65]; /* and this was its config.hash, if there was one */
	bool maybe_same_pod;      /* someone else wrote it, and may have changed nothing; never recorded */
};

/* Whether the mirror pod itself shows that it stands for this manifest. */
bool mirror_is_current(const struct arrival *arrival, const char *revision_label, const struct pod *mirror);
/* The wall-clock time from which it counts as current: 0 if it shows so, later if only lasting can, or NEVER.
 */
msec_t mirror_current_from(const struct arrival *arrival, const char *revision_label,
                           const struct pod *mirror);

enum mirror_state {
	MIRROR_UNREADY,
	MIRROR_DEGRADED,
	MIRROR_PROVING,
	MIRROR_READY
};

/* Zero has seen nothing yet. */
struct probation {
	char run[128]; /* names one unbroken stretch of health */
	msec_t healthy_since;
};

/*
 * Judges the current mirror pod as of the monotonic time `now`, and appends why. It is ready once it has been
 * Healthy for `ready_for`, with no restart, counting from no earlier than `watched_since`.
 */
enum mirror_state probation_observe(struct probation *probation, const struct pod *mirror, msec_t ready_for,
                                    msec_t watched_since, msec_t now, struct buffer *reason);
