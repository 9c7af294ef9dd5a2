#include "support.h"

#include "guard/policy/change/retention.h"

TEST(which_revisions_stay)
{
	static int64_t numbers[] = {10, 2, 9, 1, 5}, protected[] = {2, 77};
	static const struct revisions on_disk = {numbers, LENGTH_OF(numbers)};
	static const struct {
		const char *name;
		struct retention retention;
		const char *kept;
	} rows[] = {
	        {"the maximum itself goes", {.max_eligible = 5}, "10 9"},
	        {"a maximum below all", {.max_eligible = -1}, "10 2 9 1 5"},
	        {"protected", {.max_eligible = 10, .protected = {protected, 2}}, "2"},
	        {"newest by number", {.max_eligible = INT64_MAX, .keep_newest = 1}, "10"},
	        {"gaps do not count", {.max_eligible = INT64_MAX, .keep_newest = 3}, "10 9 5"},
	        {"more than there are", {.max_eligible = INT64_MAX, .keep_newest = 6}, "10 2 9 1 5"},
	        {"any flag keeps",
	         {.max_eligible = 5, .keep_newest = 1, .protected = {protected, 2}},
	         "10 2 9"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer kept = {0};

		ARRAY_FOREACH (revision, on_disk)
			if (retention_reason(&row->retention, &on_disk, *revision))
				buffer_printf(&kept, "%s%d", kept.size ? " " : "", (int)*revision);
		expect_text(row->name, kept.data, row->kept);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(which_revisions_stay)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
