/*
 * Tells a manifest's own pod from the one before it, which goes on looking Ready for many seconds. The mirror
 * pod and the runtime's sandbox are judged alike. docs/maintainers/disk.md has the rules. Times are on the
 * wall clock.
 */
#pragma once

#include "guard/model/cutover.h"
#include "guard/model/runtime.h"

/* The kubelet reads the manifest directory at least every 20 s, so it has acted on a change by this time. */
#define KUBELET_DELAY SECONDS(30)

/* When the kubelet read the mirror pod's manifest, by its node's clock; or 0. */
msec_t mirror_seen_at(const struct pod *mirror);
/* Whether that time cannot have been taken by this node's clock as it is set now. */
bool seen_is_in_future(msec_t seen, msec_t now);

/*
 * The time from which the mirror pod stands for the manifest: 0 if it shows that it does, a later time if it
 * can show so only by lasting until then, or NEVER.
 */
msec_t mirror_current_from(const struct cutover *cutover, const char *revision_label,
                           const struct pod *mirror, msec_t now);

/* The same for a sandbox, whose pod has this grace period. */
msec_t sandbox_current_from(const struct cutover *cutover, const char *revision_label,
                            const struct sandbox *sandbox, msec_t grace_period, msec_t now);
