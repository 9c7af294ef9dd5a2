#include "support.h"

#define REFUSED INT64_MIN

struct row {
	const char *text;
	msec_t value;
};

static void expect_parsed(bool (*parse)(const char *, msec_t *), struct row row)
{
	msec_t value = REFUSED;

	expect_number(row.text, parse(row.text, &value), row.value != REFUSED);
	expect_number(row.text, value, row.value);
}

TEST(durations)
{
	static const struct row rows[] = {
	        {"0", 0},
	        {"0s", 0},
	        {"90s", 90000},
	        {"1m30.5s", 90500},
	        {"1.5h", 5400000},
	        {".5s", 500},
	        {"5.s", 5000},
	        {"+5s", 5000},
	        {"1.1s", 1100},
	        {"4.35s", 4350},
	        {"30s1m", 90000},
	        {"300ms", 300},
	        {"2000us", 2},
	        {"2000µs", 2},
	        {"2000μs", 2},
	        {"3000000ns", 3},
	        {"", REFUSED},
	        {"30", REFUSED},
	        {"1m30", REFUSED},
	        {"s", REFUSED},
	        {".s", REFUSED},
	        {"-1s", REFUSED},
	        {"1d", REFUSED},
	        {"1S", REFUSED},
	        {"1 s", REFUSED},
	        {" 1s", REFUSED},
	        {"1e3s", REFUSED},
	        {"0x1s", REFUSED},
	        {"1.2.3s", REFUSED},
	        {"infs", REFUSED},
	        {"1m+1s", REFUSED},
	        {"99999999999999999999h", REFUSED},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		expect_parsed(duration_parse, *row);
}

TEST(timestamps)
{
	static const struct row rows[] = {
	        {"2001-09-09T01:46:40Z", 1000000000000},
	        {"2001-09-09T01:46:40.5Z", 1000000000500},
	        {"2001-09-09T01:46:40.123456789Z", 1000000000123},
	        {"2001-09-09T07:16:40+05:30", 1000000000000},
	        {"2001-09-08T17:46:40-08:00", 1000000000000},
	        {"2024-02-29T00:00:00Z", 1709164800000},
	        {"2100-01-01T00:00:00Z", 4102444800000},
	        {"", REFUSED},
	        {"2001-09-09", REFUSED},
	        {"2001-09-09T01:46:40", REFUSED},
	        {"2001-09-09T01:46:40Zx", REFUSED},
	        {"2001-09-09T01:46:40.Z", REFUSED},
	        {"2001-13-09T01:46:40Z", REFUSED},
	        {"2001-09-09T24:46:40Z", REFUSED},
	        {"2001-09-09T01:46:60Z", REFUSED},
	        {"2001-02-29T01:46:40Z", REFUSED},
	        {"2004-02-29T00:00:00Z", SECONDS(1078012800)},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		expect_parsed(timestamp_parse, *row);
}

TEST(what_we_print_can_be_read_back)
{
	for (unsigned trial = 0, seed = 1; trial < 2000; trial++) {
		msec_t duration = SECONDS(random_below(&seed, 3600)); /* longer ones are rounded */
		msec_t time = SECONDS(random_below(&seed, INT32_MAX));

		expect_parsed(duration_parse, (struct row){duration_text(duration).text, duration});
		expect_parsed(timestamp_parse, (struct row){timestamp_text(time).text, time});
	}
}

TEST(jitter_varies_between_half_and_all)
{
	msec_t least = NEVER, most = 0;

	for (int i = 0; i < 1000; i++) {
		msec_t pause = jitter(1000);

		least = earlier(least, pause);
		most = later(most, pause);
	}
	assert_in_range(least, 500, 600);
	assert_in_range(most, 900, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(durations),
	        cmocka_unit_test(timestamps),
	        cmocka_unit_test(what_we_print_can_be_read_back),
	        cmocka_unit_test(jitter_varies_between_half_and_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
