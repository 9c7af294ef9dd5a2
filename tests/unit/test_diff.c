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

static char *diff_of(const struct buffer *before, const struct buffer *after)
{
	AUTO(strings_clear) struct strings lines = {0};
	struct buffer joined = {0};

	diff_files("a", before, "b", after, &lines);
	buffer_puts(&joined, "");
	strings_join(&lines, "|", &joined);
	return joined.data;
}

#define BYTES(literal)                                                                                       \
	{                                                                                                    \
		.data = (char *)(literal), .size = sizeof(literal) - 1                                       \
	}
#define CHANGE "--- a|+++ b|@@ -1,2 +1,2 @@| x|-y|+z"

TEST(files_are_compared_by_their_text)
{
	static const struct {
		struct buffer before, after;
		const char *diff;
	} rows[] = {
	        {BYTES("x\r\ny\r\n"), BYTES("x\r\nz\r\n"), CHANGE},
	        {BYTES("x\ry\r"), BYTES("x\rz\r"), CHANGE},
	        {BYTES("\xff\xfex\0\n\0y\0\n\0"), BYTES("\xff\xfex\0\n\0z\0\n\0"), CHANGE},
	        {BYTES("x\ny\n"), BYTES("x\r\nz\r\n"),
	         "Files a (UTF-8, LF) and b (UTF-8, CRLF) differ also in their encoding or line ends|" CHANGE},
	        {BYTES("\ufeffx\n"), BYTES("\xfe\xff\0x\0\r\0\n"),
	         "Files a (UTF-8 with a BOM, LF) and b (UTF-16BE, CRLF) differ only in their encoding or line ends"},
	        {{0}, BYTES("x\r\n"), "--- a|+++ b|@@ -0,0 +1,1 @@|+x"},
	        {BYTES("x\0y"), BYTES("x\0z"), "Files a and b differ, and one is not text"},
	        {BYTES("x"), BYTES("\xff\xfex"), "Files a and b differ, and one is not text"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *diff = diff_of(&row->before, &row->after);

		expect_text(row->diff, diff, row->diff);
	}
}

/* Requires that the diff turns `before` into `after`, and returns how many lines it removes and adds. */
static size_t count_edits(const struct buffer *before, const struct buffer *after)
{
	AUTO(strings_clear) struct strings lines = {0};
	AUTO(buffer_clear) struct buffer patched = {0};
	const char *rest = buffer_text(before);
	size_t edits = 0;
	int64_t next = 1, start;

	diff_lines(before, after, &lines);
	ARRAY_FOREACH (line, lines) {
		if (scan_number(after_prefix(*line, "@@ -"), &start)) {
			for (; next < start; next++, rest = strchr(rest, '\n') + 1)
				buffer_append(&patched, rest, strcspn(rest, "\n") + 1);
			continue;
		}
		edits += **line != ' ';
		if (**line != '-')
			buffer_printf(&patched, "%s\n", *line + 1);
		if (**line != '+') {
			rest = after_prefix(after_prefix(rest, *line + 1), "\n");
			assert_non_null(rest);
			next++;
		}
	}
	buffer_puts(&patched, rest);
	assert_true(buffer_equal(&patched, after));
	return edits;
}

TEST(a_long_file_gets_a_short_diff)
{
	static const struct {
		int lines, every;
		size_t edits;
	} rows[] = {{2100, 2099, 4}, {50000, 1000, 100}, {3000, 1, 6000}};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer before = {0}, after = {0};

		for (int i = 0; i < row->lines; i++) {
			buffer_printf(&before, "%d\n", i);
			buffer_printf(&after, "%d%s\n", i, i % row->every == 0 ? " changed" : "");
		}
		assert_int_equal(count_edits(&before, &after), row->edits);
	}
}

TEST(a_diff_has_no_more_edits_than_were_made)
{
	for (unsigned round = 0, seed = 1; round < 2000; round++) {
		AUTO(buffer_clear) struct buffer before = {0}, after = {0};
		size_t made = 0;

		for (size_t lines = random_below(&seed, 30); lines > 0; lines--) {
			size_t letter = random_below(&seed, 3), fate = random_below(&seed, 6);

			if (fate != 0)
				buffer_printf(&before, "%zu\n", letter);
			if (fate != 1)
				buffer_printf(&after, "%zu\n", letter);
			made += fate < 2;
		}
		assert_in_range(count_edits(&before, &after), 0, made);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_diffs),
	        cmocka_unit_test(files_are_compared_by_their_text),
	        cmocka_unit_test(a_long_file_gets_a_short_diff),
	        cmocka_unit_test(a_diff_has_no_more_edits_than_were_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
