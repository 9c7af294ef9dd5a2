/* Since when the node has been quiet. Zero has seen no sign of activity. */
#pragma once

#include "guard/base/clock.h"

struct instant {
	msec_t monotonic, wall;
};

struct quiet {
	bool disturbed;
	msec_t since; /* monotonic, so that setting the clock neither shortens nor prolongs a wait */
	char sign[320];
};

/* Notes activity at a wall-clock time. One in the future counts as now, so note each sign only once. */
void quiet_note(struct quiet *quiet, msec_t happened_at, struct instant now, const char *sign);
/* The monotonic time at which the node will have been quiet for `window`. */
msec_t quiet_settles_at(const struct quiet *quiet, msec_t window);
