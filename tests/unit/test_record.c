/* Whatever we put in a record, it can be read again. */
#include "support.h"

#include "guard/base/limits.h"
#include "guard/model/record_format.h"

static struct version version_of(int64_t revision)
{
	return (struct version){.revision = revision, .manifest = digest_of(&(struct buffer){0})};
}

static void add_revision(struct record *record, int64_t revision, size_t files)
{
	struct recorded_revision entry = {.version = version_of(revision),
	                                  .previous = version_of(revision - 1)};

	/* Each path is as long as one can be. */
	for (size_t i = 0; i < files; i++)
		ARRAY_APPEND(entry.files,
		             (struct checksum){.path = xformat("configmaps/%0253d/%0253zu", 0, i),
		                               .digest = entry.version.manifest});
	record_put(record, &entry);
}

static void read_back(const struct record *record, struct record *copy)
{
	AUTO(buffer_clear) struct buffer text = {0};

	record_format(record, &text);
	assert_true(text.size <= LIMIT_OBJECT);
	assert_int_equal(record_parse(&text, copy, &(struct error){0}), 0);
}

TEST(a_long_history_loses_its_oldest_revisions_but_none_in_use)
{
	static const int64_t in_use[] = {4, 5, 1099, 1100};
	AUTO(record_clear)
	struct record record = {.last.version = version_of(1100), .confirmed = version_of(5)};
	AUTO(record_clear) struct record copy = {0};

	for (int64_t revision = 1; revision <= 1100; revision++)
		add_revision(&record, revision, 25);
	record_trim(&record);
	read_back(&record, &copy);

	assert_int_equal(copy.revisions.count, RECORD_MOST_REVISIONS);
	assert_null(record_find(&copy, 1));
	assert_int_equal(record_find(&copy, 200)->files.count, 0);
	ARRAY_FOREACH (revision, ROWS(in_use))
		assert_int_equal(record_find(&copy, *revision)->files.count, 25);
}

TEST(one_huge_revision_loses_its_checksums)
{
	AUTO(record_clear) struct record record = {.last.version = version_of(1)}, copy = {0};

	add_revision(&record, 1, 2 * (size_t)RECORD_MOST_CHECKSUMS);
	record_trim(&record);
	read_back(&record, &copy);
	assert_non_null(record_find(&copy, 1));
}

TEST(any_time_can_be_recorded)
{
	static const msec_t times[] = {INT64_MIN, -1, INT64_MAX};

	ARRAY_FOREACH (time, ROWS(times)) {
		AUTO(record_clear) struct record copy = {0};
		AUTO(record_clear)
		struct record record = {
		        .last = {.version = version_of(1), .cutover = {.at = *time, .replaced_at = *time}},
		        .confirmed = version_of(1),
		        .confirmed_mtime = *time};

		add_revision(&record, 1, 0);
		record.revisions.items[0].installed_at = *time;
		record.revisions.items[0].confirmed_at = *time;
		read_back(&record, &copy);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_long_history_loses_its_oldest_revisions_but_none_in_use),
	        cmocka_unit_test(one_huge_revision_loses_its_checksums),
	        cmocka_unit_test(any_time_can_be_recorded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
