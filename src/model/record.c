#include "guard/model/record.h"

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

void record_clear(struct record *record)
{
	ARRAY_FOREACH (entry, record->revisions)
		checksums_clear(&entry->files);
	free(record->revisions.items);
	*record = (struct record){0};
}
