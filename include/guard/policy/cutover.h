/* Works out what will tell a manifest's own pod from the one that ran before it. */
#pragma once

#include "guard/model/snapshot.h"

/* A manifest that is about to go live. */
struct successor {
	const struct manifest *manifest;
	/* It has been live before. */
	bool returning;
	/* It is live already, and may have been written again after its pod started. */
	bool is_adopted;
	/* The config.hash of the pod that runs now: empty if there is none, and NULL if we could not look. */
	const char *replaced_hash;
	/* The wall clock. */
	msec_t now;
};

/* The cutover to record when `next` replaces the snapshot's live manifest. */
struct cutover cutover_to(const struct snapshot *snapshot, const struct successor *next);

/* The cutover of the live manifest, whoever wrote it. */
struct cutover cutover_of_live(const struct snapshot *snapshot);
