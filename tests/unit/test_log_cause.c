/* Which line of a log explains a failure. */
#include "guard/model/log_cause.h"
#include "support.h"

#define KLOG(level, text) level "0102 03:04:05.678901       1 run.go:72] " text
#define ZAP(level, members) "{\"level\":\"" level "\",\"ts\":\"2026\",\"caller\":\"a.go:1\"," members "}"
#define SYNC KLOG("I", "Waiting for caches to sync")

TEST(the_line_that_explains)
{
	static const struct {
		char *lines[5];
		const char *cause;
	} table[] = {
	        {{"first", "last"}, "last"},
	        {{KLOG("I", "first"), SYNC}, "Waiting for caches to sync"},
	        {{KLOG("E", "\"command failed\" err=\"no key\""), KLOG("E", "closed"), SYNC},
	         "\"command failed\" err=\"no key\""},
	        {{KLOG("F", "no leases"), "goroutine 1 [running]:", "main.main()"}, "no leases"},
	        {{KLOG("E", "old"), KLOG("E", "401"), KLOG("W", "slow"), SYNC}, "401"},
	        {{KLOG("W", "cannot dial etcd"), SYNC}, "cannot dial etcd"},
	        {{KLOG("E", "harmless"), "open /a: no such file"}, "open /a: no such file"},
	        {{KLOG("I", "it said level=fatal C | once"), KLOG("E", "real"), SYNC}, "real"},
	        {{SYNC, "panic: page 3 is freed [recovered]", "\tpanic: again", "main.main()"},
	         "panic: page 3 is freed [recovered]"},
	        {{"unexpected fault address 0x7f", "fatal error: fault", "main.main()"},
	         "fatal error: fault"},
	        {{ZAP("panic", "\"msg\":\"no db\",\"error\":\"invalid\",\"stacktrace\":\"a\""),
	          "panic: no db", "b"},
	         "\"msg\":\"no db\",\"error\":\"invalid\""},
	        {{ZAP("fatal", "\"msg\":\"no bind\""), ZAP("info", "\"msg\":\"closed\"")},
	         "\"msg\":\"no bind\""},
	        {{"03:04:05 C | etcdmain: no bind", "03:04:05 I | closed"}, "03:04:05 C | etcdmain: no bind"},
	        {{"Usage:", "Error: unknown flag", "  --flag"}, "Error: unknown flag"},
	        {{"flag provided but not defined", "Usage:", "  etcd [flags]"},
	         "flag provided but not defined"},
	        {{"E"}, "E"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		struct strings lines = {.items = (char **)row->lines};

		while (row->lines[lines.count])
			lines.count++;
		AUTO_FREE char *cause = log_cause(&lines);
		expect_text(row->lines[0], cause, row->cause);
	}
	assert_null(log_cause(&(struct strings){0}));
}

TEST(an_error_that_was_outlived_explains_nothing)
{
	AUTO(strings_clear) struct strings lines = {0};

	strings_add(&lines, KLOG("E", "at the start"));
	while (lines.count < 100)
		strings_add(&lines, SYNC);
	AUTO_FREE char *cause = log_cause(&lines);
	assert_string_equal(cause, "Waiting for caches to sync");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_line_that_explains),
	        cmocka_unit_test(an_error_that_was_outlived_explains_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
