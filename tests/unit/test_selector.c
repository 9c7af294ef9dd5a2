#include "support.h"

#include "guard/model/selector.h"

TEST(matches)
{
	static const struct {
		const char *text;
		bool matches;
	} rows[] = {
	        {"app=etcd", true},
	        {"app==etcd", true},
	        {" app = etcd ", true},
	        {"app=etc", false},
	        {"app=Etcd", false},
	        {"app!=etcd", false},
	        {"app!=web", true},
	        {"absent!=web", true},
	        {"app", true},
	        {"absent", false},
	        {"!app", false},
	        {"!absent", true},
	        {"empty", true},
	        {"empty=", true},
	        {"absent=", false},
	        {"app in (a, etcd)", true},
	        {"app in (a)", false},
	        {"absent in (a)", false},
	        {"app notin (etcd)", false},
	        {"absent notin (a)", true},
	        {"example.com/tier=a_1.b", true},
	        {"app=etcd,!absent", true},
	        {"app=etcd,absent", false},
	        {"app in (etcd,a),empty", true},
	};
	AUTO(pod_free)
	struct pod *pod = pod_from(
	        (struct pod_text){.metadata = "labels: {app: etcd, empty: '', example.com/tier: a_1.b}"});

	assert_true(selector_matches(&(struct selector){0}, pod));
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(selector_clear) struct selector selector = {0};

		expect_number(row->text, selector_parse(row->text, &selector, &(struct error){0}), 0);
		expect_number(row->text, selector_matches(&selector, pod), row->matches);
	}
}

TEST(malformed)
{
	static const char *const rows[] = {",",     "a,",         "=b",     "!",       "!a=b",
	                                   "a=b=c", "a b",        "a in b", "a in (b", "a in (b))",
	                                   "a:b",   "a in (b c)", "a=b&c=d"};

	ARRAY_FOREACH (row, ROWS(rows)) {
		struct selector selector = {0};
		struct error err;

		expect_number(*row, selector_parse(*row, &selector, &err), -1);
		expect_part(*row, err.message, *row);
		assert_null(selector.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(matches), cmocka_unit_test(malformed)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
