/* Whether a static pod's mirror pod stands for the live manifest, and whether it has proved itself. */
#pragma once

#include "guard/model/cutover.h"
#include "guard/policy/health.h"

/* Whether the mirror pod itself shows that it stands for this manifest. */
bool mirror_is_current(const struct cutover *cutover, const char *revision_label, const struct pod *mirror);
/* The wall-clock time from which it counts as current: 0 if it shows so, later if only lasting can, or NEVER.
 */
msec_t mirror_current_from(const struct cutover *cutover, const char *revision_label,
                           const struct pod *mirror);

enum mirror_state {
	MIRROR_UNREADY,
	MIRROR_DEGRADED,
	MIRROR_PROVING,
	MIRROR_READY
};

/* Zero has seen nothing yet. */
struct ready_streak {
	char run[128]; /* names one unbroken stretch of health */
	msec_t healthy_since;
};

/*
 * Judges the current mirror pod as of the monotonic time `now`, and appends why. It is ready once it has been
 * Healthy for `ready_for`, with no restart, counting from no earlier than `watched_since`.
 */
enum mirror_state ready_streak_observe(struct ready_streak *ready_streak, const struct pod *mirror,
                                       msec_t ready_for, msec_t watched_since, msec_t now,
                                       struct buffer *reason);
