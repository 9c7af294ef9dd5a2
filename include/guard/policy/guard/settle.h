/* Since when the node has been quiet. */
#pragma once

#include "guard/base/deadline.h"
#include "guard/model/snapshot.h"
#include "guard/model/verdict.h"

/* Zero has seen no sign of activity. */
struct quiet {
	bool disturbed;
	/* Monotonic, so that setting the clock neither shortens nor prolongs a wait. */
	msec_t since;
	/* The latest activity, in words that can follow "since". */
	char sign[320];
};

/* Notes activity at a wall-clock time. One in the future counts as now, so note each sign only once. */
void quiet_note(struct quiet *quiet, msec_t happened_at, struct instant now, const char *sign);
/*
 * A Go installer that was force-deleted in its sleep has no pod, and has yet to touch the disk. So where
 * another installer has been at work, only the runtime can show that the node was quiet before we looked.
 * This notes activity now if it cannot: if it did not answer, or was asked about a namespace that is not the
 * operator's.
 */
void quiet_note_unseen(struct quiet *quiet, const struct snapshot *snapshot, bool runtime_shows_installers,
                       struct instant now);
/* The monotonic time at which the node will have been quiet for `window`. */
msec_t quiet_settles_at(const struct quiet *quiet, msec_t window);

struct settle_rules {
	/* How long the node must have been quiet. */
	msec_t settle;
	/* How long to wait in any case. */
	msec_t min_wait;
};

/* Blocks until both rules are met, and returns when that is. `started` and `now` are monotonic. */
msec_t settle_judge(const struct quiet *quiet, const struct settle_rules *rules, msec_t started, msec_t now,
                    struct verdict *verdict);
