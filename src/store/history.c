/* What a static pod's files and record add up to. No I/O. */
#include "guard/store/static_pod.h"

#include "guard/base/file.h"

int64_t static_pod_cluster_revision(const struct static_pod *pod)
{
	int64_t label = parse_number(pod->live.manifest.revision_label);

	return label != NO_REVISION ? label : pod->live.version.revision;
}

bool static_pod_is_edited(const struct static_pod *pod)
{
	return pod->live.exists && !pod->live.activation && !pod->live.stored;
}

/* The same bytes, put back after something else was live, have yet to prove themselves again. */
bool static_pod_is_confirmed(const struct static_pod *pod)
{
	return version_equal(&pod->record.confirmed, &pod->live.version) &&
	       pod->record.confirmed_mtime == modified_at(&pod->live.status);
}

bool static_pod_forget_removed(struct static_pod *pod, int64_t kept)
{
	size_t before = pod->record.revisions.count;

	for (size_t i = before; i-- > 0;) {
		int64_t revision = pod->record.revisions.items[i].version.revision;

		if (revision != kept && !revisions_contain(&pod->on_disk, revision))
			record_forget(&pod->record, revision);
	}
	return pod->record.revisions.count < before;
}

/* After someone else's edit, all that we know is that a mirror pod from before it is suspect. */
struct arrival static_pod_arrival(const struct static_pod *pod)
{
	if (pod->live.activation)
		return pod->live.activation->arrival;
	if (!static_pod_is_edited(pod))
		return (struct arrival){0};
	/* Not mtime, which mv and cp -p bring along. */
	return (struct arrival){
	        .at = msec_of(pod->live.status.st_ctim), .mirror_known = true, .maybe_same_pod = true};
}

/* False if the label shows that someone else has installed another revision since. */
static bool derives_from_our_last(const struct static_pod *pod)
{
	const struct version *last = &pod->record.last.version;
	const struct recorded_revision *entry = record_find(&pod->record, last->revision);
	int64_t label = pod->live.version.revision;

	return version_is_set(last) && (label == last->revision || !revisions_contain(&pod->on_disk, label) ||
	                                (entry && entry->source == SOURCE_MANIFEST));
}

struct version static_pod_previous(const struct static_pod *pod)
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

struct version static_pod_rollback_target(const struct static_pod *pod)
{
	const struct activation *pending = &pod->record.pending;

	return pod->live.activation == pending && pending->rollback ? pending->version
	                                                            : static_pod_previous(pod);
}
