/* What a static pod's files and record add up to. No I/O. */
#include "guard/policy/history.h"

#include "guard/base/file.h"

int64_t history_cluster_revision(const struct snapshot *pod)
{
	int64_t label = parse_number(pod->live.manifest.revision_label);

	return label != NO_REVISION ? label : pod->live.version.revision;
}

bool history_is_edited(const struct snapshot *pod)
{
	return pod->live.exists && !pod->live.activation && !pod->live.stored;
}

/* The same bytes, put back after something else was live, have yet to prove themselves again. */
bool history_is_confirmed(const struct snapshot *pod)
{
	return version_equal(&pod->record.confirmed, &pod->live.version) &&
	       pod->record.confirmed_mtime == modified_at(&pod->live.status);
}

bool history_forget_removed(struct snapshot *pod, int64_t kept)
{
	size_t before = pod->record.revisions.count;

	for (size_t i = before; i-- > 0;) {
		int64_t revision = pod->record.revisions.items[i].version.revision;

		if (revision != kept && !revisions_contain(&pod->on_disk, revision))
			record_forget(&pod->record, revision);
	}
	return pod->record.revisions.count < before;
}

/* False if the label shows that someone else has installed another revision since. */
static bool derives_from_our_last(const struct snapshot *pod)
{
	const struct version *last = &pod->record.last.version;
	const struct recorded_revision *entry = record_find(&pod->record, last->revision);
	int64_t label = pod->live.version.revision;

	return version_is_set(last) && (label == last->revision || !revisions_contain(&pod->on_disk, label) ||
	                                (entry && entry->source == SOURCE_MANIFEST));
}

struct version history_previous(const struct snapshot *pod)
{
	int64_t live = pod->live.version.revision, good = pod->last_known_good;
	const struct recorded_revision *entry = record_find(&pod->record, live);
	bool known = pod->live.activation || pod->live.stored;
	struct version target = {.revision = NO_REVISION};

	if (!known && derives_from_our_last(pod))
		return pod->record.last.version;
	if (known && entry && version_is_set(&entry->previous))
		return entry->previous;
	if (revisions_contain(&pod->on_disk, good) &&
	    (live == NO_REVISION || good < live || (good == live && !known)))
		return (struct version){.revision = good};
	ARRAY_FOREACH (revision, pod->on_disk)
		if (live == NO_REVISION || *revision < live)
			target.revision = *revision;
	return target;
}

struct version history_rollback_target(const struct snapshot *pod)
{
	const struct activation *pending = &pod->record.pending;

	return pod->live.activation == pending && pending->rollback ? pending->version
	                                                            : history_previous(pod);
}
