/* A manifest's own pod is one that the kubelet made after the cutover. This finds when that was. */
#include "guard/policy/cutover.h"

#include "guard/base/file.h"
#include "guard/policy/history.h"

/* Our own write of a manifest follows the times in its record by less than this. */
#define WRITE_DELAY SECONDS(2)

/* The bytes are ours, but they may have been put back by hand after something else had run. */
static bool was_written_again(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct recorded_revision *entry = record_find(&snapshot->record, live->version.revision);
	msec_t written_by_us = live->activation->cutover.at;

	if (entry)
		written_by_us = later(written_by_us, entry->installed_at);
	return written_by_us && modified_at(&live->status) > written_by_us + WRITE_DELAY &&
	       !history_is_confirmed(snapshot);
}

struct cutover cutover_of_live(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;

	if (!live->exists)
		return (struct cutover){0};
	if (live->activation && !was_written_again(snapshot))
		return live->activation->cutover;
	/* Another installer's revision is known by its label. */
	if (!live->activation && live->stored && live->manifest.revision_label)
		return (struct cutover){0};

	/* All we know is that a pod from before the write is suspect. mv and cp -p keep an old mtime, so use
	 * ctime. */
	return (struct cutover){.at = msec_of(live->status.st_ctim), .maybe_same_pod = true};
}

/*
 * A record cannot say "maybe the same pod", so in doubt it requires a new one. But after chmod or chown the
 * bytes are those that the running pod was made from. Like a manifest that returns, they may then keep their
 * old pod. So may a manifest that is only adopted, as that must not change how its pod is judged.
 */
static struct cutover as_recorded(struct cutover cutover, const struct live_manifest *live, bool is_adopted)
{
	if (cutover.maybe_same_pod && (is_adopted || modified_at(&live->status) + WRITE_DELAY < cutover.at)) {
		cutover.returning = true;
		cutover.replaced_at = cutover.at;
	}
	cutover.maybe_same_pod = false;
	return cutover;
}

struct cutover cutover_to(const struct snapshot *snapshot, const struct successor *next)
{
	const struct live_manifest *live = &snapshot->live;
	const char *label = next->manifest->revision_label;
	struct cutover before = cutover_of_live(snapshot);

	/* An edit that leaves the Pod the same brings no new pod, but the live manifest may itself have yet
	 * to run. */
	if (manifest_same_pod(&live->manifest, next->manifest))
		return as_recorded(before, live, next->is_adopted);

	struct cutover cutover = {
	        .at = next->now,
	        .replaced_at = before.at,
	        .label_is_new = label && !streq(label, live->manifest.revision_label),
	        .returning = next->returning,
	        .mirror_known = next->replaced_hash != NULL,
	};
	if (!live->exists)
		cutover.replaced_at = next->now;
	else if (!before.at)
		cutover.replaced_at = modified_at(&live->status);
	snprintf(cutover.replaced_mirror, sizeof cutover.replaced_mirror, "%s",
	         text_or(next->replaced_hash, ""));
	return cutover;
}
