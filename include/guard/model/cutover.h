/* What was known when a manifest went live. It tells the manifest's own pod from the pod before it. */
#pragma once

#include "guard/base/clock.h"

struct cutover {
	/* The wall-clock time at which the Pod changed, or 0 if it did not, as far as we know. */
	msec_t at;
	/* When the manifest that it replaced had gone live. */
	msec_t replaced_at;
	/* Its revision label differs from that manifest's. */
	bool label_is_new;
	/* It was live before, so its old pod may never have gone. */
	bool returning;
	/* Whether we looked at the pod beforehand, and its config.hash then. That is empty if there was none.
	 */
	bool mirror_known;
	char replaced_mirror[65];

	/* The rest is never recorded. */

	/* Someone else wrote the manifest, and may have changed nothing. */
	bool maybe_same_pod;
	/* A config.seen that lay in the future when we first met it, so it predates a change of the clock. */
	msec_t distrusted_seen;
	/* How far the wall clock has been set back, and forward, while we have watched. */
	msec_t set_back, set_forward;
};
