/* Our records on disk: whatever is accepted must survive being written and read again. */
#include "guard/model/record_format.h"
#include "support.h"

static void require_same_version(const struct version *a, const struct version *b)
{
	REQUIRE(version_is_set(a) ? version_equal(a, b) : !version_is_set(b));
}

static void require_same_revision(const struct recorded_revision *a, const struct recorded_revision *b)
{
	REQUIRE(version_equal(&a->version, &b->version) && a->source == b->source);
	require_same_version(&a->previous, &b->previous);
	REQUIRE(a->installed_at == b->installed_at && a->confirmed_at == b->confirmed_at);
	REQUIRE(a->files.count == b->files.count);
	for (size_t i = 0; i < a->files.count; i++) {
		REQUIRE(a->files.items[i].mode == b->files.items[i].mode);
		REQUIRE(streq(a->files.items[i].digest.hex, b->files.items[i].digest.hex));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size), first = {0}, second = {0};
	AUTO(record_clear) struct record record = {0}, copy = {0};
	struct error err = {0};

	if (record_parse(&text, &record, &err) < 0) {
		REQUIRE(err.message[0] && record.revisions.count == 0);
		return 0;
	}
	record_format(&record, &first);
	REQUIRE(record_parse(&first, &copy, &err) == 0);
	require_same_version(&record.last.version, &copy.last.version);
	require_same_version(&record.pending.version, &copy.pending.version);
	require_same_version(&record.confirmed, &copy.confirmed);
	REQUIRE(record.revisions.count == copy.revisions.count);
	ARRAY_FOREACH (entry, record.revisions) {
		REQUIRE(record_find(&record, entry->version.revision) == entry);
		require_same_revision(entry, record_find(&copy, entry->version.revision));
	}
	/* Malformed UTF-8 in a string is replaced. */
	record_format(&copy, &second);
	REQUIRE(buffer_equal(&first, &second) || strstr(first.data, "\\ufffd"));
	return 0;
}
