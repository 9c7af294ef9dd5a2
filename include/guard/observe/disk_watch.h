/* Calls loop_wake() when a manifest or a record may have changed. */
#pragma once

#include "guard/base/loop.h"
#include "guard/model/layout.h"

/* Zero watches nothing. It must stay in place. */
struct disk_watch {
	/* Set along with each loop_wake(). Whoever reads it resets it. */
	bool changed;
	/* It owns the inotify descriptor. */
	sd_event_source *source;
};

/* Call it before each read of the disk. It takes in the directories that have appeared since the last call.
 */
int disk_watch_arm(struct disk_watch *watch, const struct layout *layout, struct error *err);
void disk_watch_clear(struct disk_watch *watch);
