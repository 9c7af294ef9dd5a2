/* What a static pod's files and record add up to. */
#include "guard/policy/history.h"

#include <ctype.h>
#include <inttypes.h>

#include "guard/base/file.h"
#include "guard/model/go_manifest.h"

static const struct version nowhere = {.revision = NO_REVISION};

void history_identify_live(struct snapshot *snapshot)
{
	struct live_manifest *live = &snapshot->live;
	const struct record *record = &snapshot->record;

	if (digest_equal(&record->pending.version.manifest, &live->version.manifest))
		live->activation = &record->pending;
	else if (digest_equal(&record->last.version.manifest, &live->version.manifest))
		live->activation = &record->last;

	if (live->activation)
		live->version.revision = live->activation->version.revision;
	else
		live->version.revision = parse_number(live->manifest.revision_label);
}

void history_note_copy(struct snapshot *snapshot, int64_t revision, msec_t written_at)
{
	struct live_manifest *live = &snapshot->live;
	const struct recorded_revision *entry = record_find(&snapshot->record, revision);

	live->version.revision = revision;
	live->stored = true;
	live->stored_at = written_at;
	/* Another installer has written this revision anew, so our checksums are of something else. */
	if (entry && !version_equal(&entry->version, &live->version))
		record_forget(&snapshot->record, revision);
}

int64_t history_cluster_revision(const struct snapshot *snapshot)
{
	int64_t label = parse_number(snapshot->live.manifest.revision_label);

	if (label != NO_REVISION)
		return label;
	return snapshot->live.version.revision;
}

/*
 * Whether someone has copied an old revision's manifest over the one that we made live. Another installer
 * differs in that it writes the revision's directory too, and most often brings a higher number that is new
 * to us.
 */
static bool is_copied_back(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct activation *last = &snapshot->record.last;

	if (live->activation || !live->stored || !version_is_set(&last->version))
		return false;
	if (live->version.revision >= last->version.revision &&
	    !record_find(&snapshot->record, live->version.revision))
		return false;

	/* The manifest that we found is saved by the commit that replaces it, so the times cannot tell. */
	const struct recorded_revision *ours = record_find(&snapshot->record, last->version.revision);
	if (ours && ours->source == SOURCE_MANIFEST && !live->manifest.revision_label &&
	    record_find(&snapshot->record, live->version.revision))
		return true;
	if (ours && live->stored_at <= ours->installed_at)
		return true;
	return live->stored_at <= last->cutover.at;
}

const struct fallback *history_fallback(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;

	/* An admin may have adopted that manifest, annotations and all, as a revision. */
	if (!live->manifest.fallback.happened || live->activation || live->stored)
		return NULL;
	return &live->manifest.fallback;
}

bool history_has_failed(const struct snapshot *snapshot, int64_t revision)
{
	const struct fallback *fallback = history_fallback(snapshot);

	/* The monitor may fall back to the very revision that it watches, or pass it on a later try. */
	if (revision == snapshot->live.version.revision)
		return false;
	if (fallback && revision == fallback->failed_revision)
		return true;
	return revision != snapshot->last_known_good && revisions_contain(&snapshot->failed, revision);
}

struct version history_live_as_stored(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct examined_revision *original = snapshot_find_examined(snapshot, live->version.revision);

	if (history_fallback(snapshot) && original &&
	    go_manifest_is_made_from(&live->manifest, &original->manifest))
		return original->version;
	return live->version;
}

/* With nothing to compare it with, we take the startup monitor's word. */
static bool fallback_is_edited(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct examined_revision *original = snapshot_find_examined(snapshot, live->version.revision);

	if (live->version.revision == NO_REVISION)
		return true;
	return original && original->manifest.name &&
	       !go_manifest_is_made_from(&live->manifest, &original->manifest);
}

bool history_is_edited(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;

	if (!live->exists || live->activation)
		return false;
	if (history_fallback(snapshot))
		return fallback_is_edited(snapshot);
	return !live->stored || is_copied_back(snapshot);
}

bool history_is_baseline(const struct snapshot *snapshot)
{
	const struct record *record = &snapshot->record;
	const struct recorded_revision *only = record->revisions.count == 1 ? record->revisions.items : NULL;

	return only && only->source == SOURCE_FOUND && !only->confirmed_at && !record->last.rollback &&
	       version_equal(&only->version, &record->last.version) &&
	       !snapshot->live.manifest.revision_label;
}

bool history_is_anothers(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct fallback *fallback = history_fallback(snapshot);
	int64_t installed = fallback ? fallback->failed_revision : live->version.revision;
	const struct recorded_revision *entry = record_find(&snapshot->record, installed);

	if (!live->manifest.revision_label)
		return false;
	if (!entry || entry->source == SOURCE_FOUND)
		return true;
	return !live->activation && installed != snapshot->record.last.version.revision;
}

static bool is_as_installed(const struct snapshot *snapshot)
{
	return snapshot->live.exists && !history_is_edited(snapshot);
}

/* For a manifest that was edited or deleted. False if its label shows that another installer came after us.
 */
static bool derives_from_our_last(const struct snapshot *snapshot)
{
	const struct version *last = &snapshot->record.last.version;
	const struct recorded_revision *entry = record_find(&snapshot->record, last->revision);
	int64_t label = snapshot->live.version.revision;

	if (!version_is_set(last) || history_fallback(snapshot))
		return false;
	/* The label of a plain manifest has nothing to do with our numbers. */
	if (entry && entry->source == SOURCE_MANIFEST)
		return true;
	return label == last->revision || !revisions_contain(&snapshot->on_disk, label) ||
	       is_copied_back(snapshot);
}

int64_t history_edited_from(const struct snapshot *snapshot)
{
	if (!is_as_installed(snapshot) && derives_from_our_last(snapshot))
		return snapshot->record.last.version.revision;
	return snapshot->live.version.revision;
}

/* The same bytes, put back after something else was live, have yet to prove themselves again. */
bool history_is_confirmed(const struct snapshot *snapshot)
{
	const struct version live = history_live_as_stored(snapshot);

	return version_equal(&snapshot->record.confirmed, &live) &&
	       snapshot->record.confirmed_mtime == modified_at(&snapshot->live.status);
}

bool history_is_settled(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;

	if (live->activation != &snapshot->record.last)
		return false;
	/* An operator answers a rollback with another installer. */
	if (live->activation->rollback && !live->manifest.revision_label)
		return true;
	return history_is_confirmed(snapshot);
}

int64_t history_last_good(const struct snapshot *snapshot)
{
	const struct version *confirmed = &snapshot->record.confirmed;

	if (version_is_set(confirmed) && !history_has_failed(snapshot, confirmed->revision))
		return confirmed->revision;
	return snapshot->last_known_good;
}

/* One search for the rollback target. */
struct search {
	const struct snapshot *snapshot;
	/* Whether a manifest that we expect the kubelet to drop will do. */
	bool is_last_resort;
	/* What has been passed over, and why. */
	struct revisions rejected;
	struct strings reasons;
};

static void search_clear(struct search *search)
{
	ARRAY_CLEAR(search->rejected);
	strings_clear(&search->reasons);
}

/* We have seen no sign that it ever ran: it may be a broken edit that an install has saved. */
static bool is_unproven(const struct snapshot *snapshot, int64_t revision)
{
	const struct recorded_revision *entry = record_find(&snapshot->record, revision);

	if (revision == snapshot->last_known_good)
		return false;
	return !entry || (entry->source == SOURCE_FOUND && entry->confirmed_at == 0);
}

/* Why a rollback should not go to this version, or NULL. The caller frees it. */
static char *objection_to(const struct search *search, const struct version *version)
{
	const struct snapshot *snapshot = search->snapshot;
	const struct examined_revision *examined = snapshot_find_examined(snapshot, version->revision);

	if (!revisions_contain(&snapshot->on_disk, version->revision))
		return xstrdup("is not on disk");
	if (history_has_failed(snapshot, version->revision))
		return xstrdup("is one that the startup monitor fell back from");
	if (!examined)
		return NULL;
	if (examined->damage)
		return xformat("is damaged: %s", examined->damage);
	if (version_is_set(version) && !version_equal(version, &examined->version))
		return xstrdup("has been replaced with other content since it was live");
	if (examined->why_dropped && !search->is_last_resort && is_unproven(snapshot, version->revision))
		return xformat("is one that the kubelet would drop: %s", examined->why_dropped);
	return NULL;
}

static bool is_usable(struct search *search, const struct version *version)
{
	if (revisions_contain(&search->rejected, version->revision))
		return false;

	AUTO_FREE char *objection = objection_to(search, version);
	if (!objection)
		return true;
	ARRAY_APPEND(search->rejected, version->revision);
	ARRAY_APPEND(search->reasons, xformat("revision %" PRId64 " of %s %s", version->revision,
	                                      search->snapshot->name, objection));
	return false;
}

/* Follows what was live before `from`, and before that, to the first that is usable. */
static struct version back_by_record(struct search *search, int64_t from)
{
	const struct record *record = &search->snapshot->record;
	const struct recorded_revision *entry = record_find(record, from);

	/* The links may form a circle. */
	for (size_t steps = 0; entry && steps < record->revisions.count; steps++) {
		const struct version *previous = &entry->previous;

		if (!version_is_set(previous) || previous->revision == from)
			break;
		if (is_usable(search, previous))
			return *previous;
		entry = record_find(record, previous->revision);
	}
	return nowhere;
}

/* A guess must not lead to a revision that a trial has undone. */
static bool was_undone(const struct search *search, int64_t revision)
{
	const struct examined_revision *examined = snapshot_find_examined(search->snapshot, revision);
	const struct recorded_revision *entry = record_find(&search->snapshot->record, revision);

	return examined && examined->was_undone && !(entry && entry->confirmed_at) && !search->is_last_resort;
}

/* Where the record is silent: the startup monitor's last known good, or else the highest, below `limit`. */
static struct version back_by_number(struct search *search, int64_t limit)
{
	const struct revisions *on_disk = &search->snapshot->on_disk;
	const struct version good = {.revision = search->snapshot->last_known_good};

	if (good.revision < limit && revisions_contain(on_disk, good.revision) && is_usable(search, &good))
		return good;
	for (size_t i = on_disk->count; i-- > 0;) {
		const struct version candidate = {.revision = on_disk->items[i]};

		if (candidate.revision < limit && !was_undone(search, candidate.revision) &&
		    is_usable(search, &candidate))
			return candidate;
	}
	return nowhere;
}

static struct version back_from(struct search *search, int64_t from)
{
	struct version previous = back_by_record(search, from);

	if (previous.revision != NO_REVISION)
		return previous;
	return back_by_number(search, from);
}

static struct version back_from_live(struct search *search)
{
	const struct snapshot *snapshot = search->snapshot;
	const struct version *last = &snapshot->record.last.version;
	const struct version labelled = {.revision = snapshot->live.version.revision};

	if (is_as_installed(snapshot))
		return back_from(search, labelled.revision);

	/* The manifest was edited or deleted, and the first step back is to undo that. */
	if (derives_from_our_last(snapshot)) {
		if (is_usable(search, last))
			return *last;
		return back_from(search, last->revision);
	}
	if (labelled.revision == NO_REVISION)
		return back_by_number(search, INT64_MAX);

	/*
	 * Another installer made the labelled revision live, and the edit may be an attempt to repair it. So
	 * we return to it only if the startup monitor vouches for it, or if there is nothing else.
	 */
	if (labelled.revision == snapshot->last_known_good && is_usable(search, &labelled))
		return labelled;

	struct version lower = back_by_number(search, labelled.revision);
	if (lower.revision == NO_REVISION && is_usable(search, &labelled))
		return labelled;
	return lower;
}

struct version history_previous(const struct snapshot *snapshot, struct strings *passed_over)
{
	AUTO(search_clear) struct search search = {.snapshot = snapshot};
	struct version found = back_from_live(&search);

	/* Our idea of what the kubelet drops may be wrong, so it never takes away the only rollback target.
	 */
	if (found.revision == NO_REVISION) {
		search_clear(&search);
		search.is_last_resort = true;
		found = back_from_live(&search);
	}
	if (passed_over)
		ARRAY_FOREACH (reason, search.reasons)
			strings_add(passed_over, *reason);
	return found;
}

struct version history_rollback_target(const struct snapshot *snapshot)
{
	AUTO(search_clear) struct search search = {.snapshot = snapshot, .is_last_resort = true};
	const struct activation *pending = &snapshot->record.pending;

	if (snapshot->live.activation == pending && pending->rollback &&
	    is_usable(&search, &pending->version))
		return pending->version;
	return history_previous(snapshot, NULL);
}

int64_t history_last_working(const struct snapshot *snapshot)
{
	AUTO(search_clear) struct search search = {.snapshot = snapshot};
	const struct version nearest = back_from_live(&search);
	struct version version = nearest;

	/* The links may form a circle. */
	for (size_t steps = 0; steps < snapshot->record.revisions.count; steps++) {
		const struct recorded_revision *entry = record_find(&snapshot->record, version.revision);

		if (!entry)
			break;
		if (entry->confirmed_at && !version_equal(&version, &snapshot->live.version))
			return version.revision;
		version = back_by_record(&search, version.revision);
	}
	return nearest.revision;
}

bool history_has_worked(const struct snapshot *snapshot)
{
	const struct recorded_revision *entry =
	        record_find(&snapshot->record, snapshot->live.version.revision);

	return entry && entry->confirmed_at && version_equal(&entry->version, &snapshot->live.version);
}

/* Whether every step from `revision` to the live manifest was an install of ours that was never confirmed. */
static bool only_unconfirmed_since(const struct snapshot *snapshot, int64_t revision)
{
	const struct record *record = &snapshot->record;
	const struct recorded_revision *entry = record_find(record, snapshot->live.version.revision);

	if (!is_as_installed(snapshot))
		return false;
	for (size_t steps = 0; steps < record->revisions.count; steps++) {
		if (!entry || entry->source == SOURCE_FOUND || entry->confirmed_at ||
		    !version_is_set(&entry->previous))
			return false;
		if (entry->previous.revision == revision)
			return true;
		entry = record_find(record, entry->previous.revision);
	}
	return false;
}

struct release history_release_that_ran(const struct snapshot *snapshot, enum live_sighting sighting)
{
	const struct release live = release_of(&snapshot->live.manifest);
	int64_t previous = history_previous(snapshot, NULL).revision;
	const struct examined_revision *before = snapshot_find_examined(snapshot, previous);

	if (snapshot->live.manifest.revision_label || (before && before->manifest.revision_label))
		return (struct release){0};

	/* We would have seen our own change work. Of someone else's we see nothing, so in doubt it has run.
	 */
	bool has_run = sighting == LIVE_RUNS || history_has_worked(snapshot) ||
	               (sighting == LIVE_NOT_SEEN && !only_unconfirmed_since(snapshot, previous));
	if (has_run && live.major)
		return live;
	return before ? release_of(&before->manifest) : (struct release){0};
}

int64_t history_next_to_examine(const struct snapshot *snapshot)
{
	int64_t live = snapshot->live.version.revision;

	/* Only its original shows whether a fallback's manifest has been edited. */
	if (history_fallback(snapshot) && revisions_contain(&snapshot->on_disk, live) &&
	    !snapshot_find_examined(snapshot, live))
		return live;

	int64_t target = history_rollback_target(snapshot).revision;
	if (snapshot_find_examined(snapshot, target))
		target = history_previous(snapshot, NULL).revision;
	if (snapshot_find_examined(snapshot, target))
		return NO_REVISION;
	return target;
}

/* A manifest that was edited by hand goes on mounting the directory that it came from. */
static bool mounts(const struct buffer *manifest, const char *pod, int64_t revision)
{
	AUTO_FREE char *name = revision_dir_name(pod, revision);
	AUTO_FREE char *path = xformat("/%s", name);

	for (const char *at = buffer_text(manifest); (at = strstr(at, path)); at++)
		if (!isdigit((unsigned char)at[strlen(path)]))
			return true;
	return false;
}

const char *history_reason_to_keep(const struct snapshot *snapshot, int64_t revision)
{
	const struct live_manifest *live = &snapshot->live;
	const struct version *pending = &snapshot->record.pending.version;
	int64_t previous = history_previous(snapshot, NULL).revision;
	const struct examined_revision *target = snapshot_find_examined(snapshot, previous);
	const struct examined_revision *itself = snapshot_find_examined(snapshot, revision);

	if (revision == live->version.revision || revision == history_cluster_revision(snapshot))
		return "live";
	if (revision == previous)
		return "the rollback target";
	if (revision == snapshot->last_known_good || revision == history_last_good(snapshot))
		return "the last known good";
	if (live->version.revision == NO_REVISION && version_is_set(pending) && revision == pending->revision)
		return "perhaps live";
	if (itself && itself->unreadable)
		return "unreadable, and perhaps the rollback target";
	if (mounts(&live->text, snapshot->name, revision))
		return "mounted by the live manifest";
	if (target && mounts(&target->text, snapshot->name, revision))
		return "mounted by the rollback target";
	return NULL;
}

static bool is_linked_to(const struct record *record, int64_t revision)
{
	ARRAY_FOREACH (entry, record->revisions)
		if (version_is_set(&entry->previous) && entry->previous.revision == revision)
			return true;
	return false;
}

void history_forget_removed(const struct snapshot *snapshot, const struct revisions *on_disk,
                            struct record *record)
{
	int64_t start = history_edited_from(snapshot);

	for (size_t i = record->revisions.count; i-- > 0;) {
		const struct recorded_revision gone = record->revisions.items[i];

		if (gone.version.revision == start || revisions_contain(on_disk, gone.version.revision))
			continue;
		/* While a rollback leads through it, it shows that someone else made a change there. */
		if (gone.source == SOURCE_FOUND && version_is_set(&gone.previous) &&
		    is_linked_to(record, gone.version.revision))
			continue;
		/* A rollback passes over it from now on, as it did while we remembered it. */
		ARRAY_FOREACH (entry, record->revisions)
			if (version_is_set(&gone.previous) && version_is_set(&entry->previous) &&
			    entry->previous.revision == gone.version.revision)
				entry->previous = gone.previous;
		record_forget(record, gone.version.revision);
	}
}

/*
 * A revision has one link to what was live before it, so after 5, 6 and 5 again the two point at each other.
 * Any circle has a link that leads to a higher number. Such a link is therefore followed only once.
 */
void history_note_rollback(const struct snapshot *snapshot, int64_t target, struct record *record)
{
	int64_t left = history_edited_from(snapshot);

	/* If we are finishing an interrupted rollback, its target is live already. */
	if (snapshot->live.activation == &snapshot->record.pending && left == target)
		left = snapshot->record.last.version.revision;

	struct recorded_revision *entry = record_find(record, left);
	if (!entry || target <= left)
		return;

	/* The link may lead there by way of revisions that are not usable. */
	AUTO(search_clear) struct search search = {.snapshot = snapshot};
	if (back_by_record(&search, left).revision == target || revisions_contain(&search.rejected, target))
		entry->previous = (struct version){0};
}
