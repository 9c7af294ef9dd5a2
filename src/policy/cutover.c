#include "guard/policy/cutover.h"

#include "guard/base/file.h"
#include "guard/policy/history.h"

struct cutover cutover_to(const struct snapshot *snapshot, const struct successor *next)
{
	const struct live_manifest *live = &snapshot->live;
	struct cutover before = live->activation ? live->activation->cutover : (struct cutover){0};
	const char *label = next->manifest->revision_label;

	/* An edit that leaves the Pod the same brings no new mirror pod. */
	if (manifest_same_pod(&live->manifest, next->manifest))
		return before;

	struct cutover cutover = {.at = next->now,
	                          .label_is_new = label && !streq(label, live->manifest.revision_label),
	                          .returning = next->returning,
	                          .mirror_known = next->replaced_hash != NULL};
	cutover.replaced_at = before.at ?: live->exists ? modified_at(&live->status) : cutover.at;
	snprintf(cutover.replaced_mirror, sizeof cutover.replaced_mirror, "%s", next->replaced_hash ?: "");
	return cutover;
}

/* After someone else's edit, all that we know is that a mirror pod from before it is suspect. */
struct cutover cutover_of_live(const struct snapshot *snapshot)
{
	if (snapshot->live.activation)
		return snapshot->live.activation->cutover;
	if (!history_is_edited(snapshot))
		return (struct cutover){0};
	/* Not mtime, which mv and cp -p bring along. */
	return (struct cutover){
	        .at = msec_of(snapshot->live.status.st_ctim), .mirror_known = true, .maybe_same_pod = true};
}
