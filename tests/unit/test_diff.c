/* The unified diff, against what diff -u prints for the same texts. */
#include "guard/base/diff.h"
#include "support.h"

static void test_diffs(void **state)
{
	static const struct {
		const char *before, *after, *diff;
	} cases[] = {
	        {"a\n", "a\n", ""},
	        {"", "a\n", "@@ -0,0 +1,1 @@|+a"},
	        {"a\nb\n", "", "@@ -1,2 +0,0 @@|-a|-b"},
	        {"a\nb\nc\n", "a\nx\nc\n", "@@ -1,3 +1,3 @@| a|-b|+x| c"},
	        {"b\nc\n", "a\nb\nc\n", "@@ -1,2 +1,3 @@|+a| b| c"},
	        {"a\n", "a", "@@ -1,1 +1,1 @@|-a|+a|\\ No newline at end of file"},
	        {"x\n1\n2\n3\n4\n5\n6\ny\n", "1\n2\n3\n4\n5\n6\n", "@@ -1,8 +1,6 @@|-x| 1| 2| 3| 4| 5| 6|-y"},
	        {"x\n1\n2\n3\n4\n5\n6\n7\ny\n", "1\n2\n3\n4\n5\n6\n7\n",
	         "@@ -1,4 +1,3 @@|-x| 1| 2| 3|@@ -6,4 +5,3 @@| 5| 6| 7|-y"},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		AUTO(buffer_clear) struct buffer before = {0}, after = {0}, joined = {0};
		AUTO(strings_clear) struct strings lines = {0};

		buffer_puts(&before, cases[i].before);
		buffer_puts(&after, cases[i].after);
		diff_lines(&before, &after, &lines);
		strings_join(&lines, "|", &joined);
		assert_string_equal(buffer_text(&joined), cases[i].diff);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_diffs)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
