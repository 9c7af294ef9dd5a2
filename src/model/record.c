/* Keeps the list of revisions in a record. record_format.c reads and writes it. */
#include "guard/model/record.h"

struct checksums checksums_copy(const struct checksums *checksums)
{
	struct checksums copy = {0};

	ARRAY_FOREACH (each, *checksums)
		ARRAY_APPEND(copy, (struct checksum){.path = xstrdup(each->path),
		                                     .mode = each->mode,
		                                     .digest = each->digest});
	return copy;
}

void checksums_clear(struct checksums *checksums)
{
	ARRAY_FOREACH (checksum, *checksums)
		free(checksum->path);
	ARRAY_CLEAR(*checksums);
}

const char *source_name(enum source source)
{
	static const char *const names[] = {
	        [SOURCE_OPERATOR] = "operator", [SOURCE_MANIFEST] = "manifest", [SOURCE_FOUND] = "found"};

	return names[source];
}

struct recorded_revision *record_find(const struct record *record, int64_t revision)
{
	ARRAY_FOREACH (entry, record->revisions)
		if (entry->version.revision == revision)
			return entry;
	return NULL;
}

void record_put(struct record *record, struct recorded_revision *entry)
{
	struct recorded_revision *old = record_find(record, entry->version.revision);

	if (old) {
		checksums_clear(&old->files);
		*old = *entry;
	} else {
		ARRAY_APPEND(record->revisions, *entry);
	}
	entry->files = (struct checksums){0};
}

void record_forget(struct record *record, int64_t revision)
{
	struct recorded_revision *entry = record_find(record, revision);

	if (!entry)
		return;
	checksums_clear(&entry->files);
	record->revisions.count--;
	memmove(entry, entry + 1,
	        (size_t)(record->revisions.items + record->revisions.count - entry) * sizeof *entry);
}

struct record record_copy(const struct record *record)
{
	struct record copy = *record;

	copy.revisions.items = NULL;
	copy.revisions.count = 0;
	ARRAY_FOREACH (each, record->revisions) {
		struct recorded_revision entry = *each;

		entry.files = checksums_copy(&each->files);
		ARRAY_APPEND(copy.revisions, entry);
	}
	return copy;
}

/* Whether the revision is this version, or the one that was live before it. */
static bool is_at_or_before(const struct record *record, const struct version *version, int64_t revision)
{
	const struct recorded_revision *entry = record_find(record, version->revision);

	if (!version_is_set(version) || !entry)
		return false;
	return revision == version->revision ||
	       (version_is_set(&entry->previous) && revision == entry->previous.revision);
}

static bool is_in_use(const struct record *record, int64_t revision)
{
	return is_at_or_before(record, &record->last.version, revision) ||
	       is_at_or_before(record, &record->pending.version, revision) ||
	       is_at_or_before(record, &record->confirmed, revision);
}

void record_trim(struct record *record)
{
	size_t checksums = 0;

	for (size_t i = 0; record->revisions.count > RECORD_MOST_REVISIONS;) {
		int64_t oldest = record->revisions.items[i].version.revision;

		if (is_in_use(record, oldest))
			i++;
		else
			record_forget(record, oldest);
	}

	ARRAY_FOREACH (entry, record->revisions)
		checksums += entry->files.count;
	ARRAY_FOREACH (entry, record->revisions)
		if (checksums > RECORD_MOST_CHECKSUMS && !is_in_use(record, entry->version.revision)) {
			checksums -= entry->files.count;
			checksums_clear(&entry->files);
		}
	/* Only revisions of thousands of files get this far. */
	ARRAY_FOREACH (entry, record->revisions)
		if (checksums > RECORD_MOST_CHECKSUMS) {
			checksums -= entry->files.count;
			checksums_clear(&entry->files);
		}
}

void record_clear(struct record *record)
{
	ARRAY_FOREACH (entry, record->revisions)
		checksums_clear(&entry->files);
	free(record->revisions.items);
	*record = (struct record){0};
}
