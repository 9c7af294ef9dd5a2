/* Reading the end of a container's log. */
#include <sys/stat.h>
#include <unistd.h>

#include "guard/node/container_log.h"
#include "support.h"

#define OUT "2026-01-02T03:04:05.123456789Z stdout "
#define ERR "2026-01-02T03:04:05.123456789+01:00 stderr "

static void expect_lines(const char *row, const struct strings *lines, const char *expected)
{
	AUTO(buffer_clear) struct buffer joined = {0};

	strings_join(lines, "|", &joined);
	expect_text(row, buffer_text(&joined), expected);
}

TEST(which_lines_a_log_has)
{
	static const struct {
		const char *log, *lines;
	} table[] = {
	        {"", ""},
	        {OUT "F a\n" ERR "F b c\n", "a|b c"},
	        {OUT "F 1\n" OUT "F 2\n" OUT "F 3\n" OUT "F 4\n", "2|3|4"},
	        {OUT "F 1\n" OUT "F \n" OUT "F  \t\n" OUT "F\n", "1"},
	        {OUT "P a\n" OUT "P b\n" OUT "F c\n", "abc"},
	        {OUT "P a\n" ERR "F other\n" OUT "F b\n", "other|ab"},
	        {OUT "P:more a\n" OUT "F:more b\n", "ab"},
	        {ERR "P last words\n", "last words"},
	        {ERR "F still being writ", "still being writ"},
	        {OUT "F from a terminal\r\n", "from a terminal"},
	        {OUT "F " ERR "P quoted\n", ERR "P quoted"},
	        {"{\"log\":\"docker\"}\n", "{\"log\":\"docker\"}"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(strings_clear) struct strings lines = {0};

		container_log_parse(row->log, strlen(row->log), false, 3, &lines);
		expect_lines(row->log, &lines, row->lines);
	}
}

TEST(a_nul_does_not_hide_the_rest_of_a_line)
{
	static const char log[] = OUT "F a\0b\n";
	AUTO(strings_clear) struct strings lines = {0};

	container_log_parse(log, sizeof log - 1, false, 1, &lines);
	expect_lines("NUL", &lines, "ab");
}

TEST(a_long_line_is_cut)
{
	AUTO(buffer_clear) struct buffer log = {0};
	AUTO(strings_clear) struct strings lines = {0};

	for (int i = 0; i < 10; i++)
		buffer_printf(&log, OUT "P %01000d\n", i);
	buffer_puts(&log, OUT "F end\n" OUT "F next\n");
	container_log_parse(log.data, log.size, false, 5, &lines);

	assert_int_equal(lines.count, 2);
	assert_int_equal(strlen(lines.items[0]), CONTAINER_LOG_LINE);
	assert_true(has_suffix(lines.items[0], "0..."));
	assert_string_equal(lines.items[1], "next");
}

TEST(only_the_end_of_a_huge_file_is_read)
{
	static const char end[] = "cut off\n" OUT "F whole\n";
	AUTO(strings_clear) struct strings lines = {0};
	char path[] = "/tmp/guard-log-XXXXXX";
	int fd = mkstemp(path);
	struct error err;

	assert_int_equal(pwrite(fd, end, sizeof end - 1, (off_t)1 << 36), sizeof end - 1);
	int result = container_log_tail(path, 5, &lines, &err);
	close(fd);
	unlink(path);

	assert_int_equal(result, 0);
	expect_lines("64 GiB", &lines, "whole");
}

TEST(only_a_regular_file_is_read)
{
	AUTO(strings_clear) struct strings lines = {0};
	char directory[] = "/tmp/guard-log-XXXXXX";
	AUTO_FREE char *fifo = xformat("%s/0.log", mkdtemp(directory));
	struct error err;

	assert_int_equal(container_log_tail(fifo, 1, &lines, &err), -1);
	expect_part("absent", err.message, "No such file");
	assert_int_equal(mkfifo(fifo, 0600), 0);
	assert_int_equal(container_log_tail(fifo, 1, &lines, &err), -1);
	expect_part("FIFO", err.message, "not a regular file");
	assert_int_equal(container_log_tail(directory, 1, &lines, &err), -1);
	expect_part("directory", err.message, "not a regular file");
	unlink(fifo);
	rmdir(directory);
}

TEST(where_a_log_is)
{
	struct sandbox sandbox = {.namespace = "ns", .name = "etcd-a", .uid = "1f"};
	struct runtime_container container = {.name = "etcd", .attempt = 2};

	AUTO_FREE char *usual = container_log_path(&sandbox, &container);
	assert_string_equal(usual, "/var/log/pods/ns_etcd-a_1f/etcd/2.log");

	container.name = "..";
	assert_null(container_log_path(&sandbox, &container));

	container.log_path = "/data/2.log";
	AUTO_FREE char *given = container_log_path(&sandbox, &container);
	assert_string_equal(given, "/data/2.log");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(which_lines_a_log_has),
	        cmocka_unit_test(a_nul_does_not_hide_the_rest_of_a_line),
	        cmocka_unit_test(a_long_line_is_cut),
	        cmocka_unit_test(only_the_end_of_a_huge_file_is_read),
	        cmocka_unit_test(only_a_regular_file_is_read),
	        cmocka_unit_test(where_a_log_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
