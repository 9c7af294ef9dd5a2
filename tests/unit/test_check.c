/* The list of answers that the checks fill. */
#include "support.h"

#include "guard/model/check.h"

TEST(a_check_passes_only_if_it_was_seen_and_failed_for_no_subject)
{
	AUTO(checks_clear) struct checks checks = {0};

	checks_add(&checks, "files", CHECK_PASSED, "a is there");
	checks_add(&checks, "etcd", CHECK_NOT_SEEN, "no answer");
	assert_true(checks_passed(&checks, "files"));
	assert_false(checks_passed(&checks, "etcd"));
	assert_false(checks_passed(&checks, "unasked"));
	assert_null(checks_find(&checks, NULL, CHECK_FAILED));

	checks_add(&checks, "files", CHECK_FAILED, "%s is missing", "b");
	checks_add(&checks, "files", CHECK_FAILED, "%s is missing", "c");
	assert_false(checks_passed(&checks, "files"));
	assert_string_equal(checks_find(&checks, NULL, CHECK_FAILED)->reason, "b is missing");
	assert_null(checks_find(&checks, "etcd", CHECK_FAILED));
}

TEST(a_skipped_check_neither_fails_nor_passes)
{
	AUTO(checks_clear) struct checks checks = {0};
	AUTO(strings_clear) struct strings names = {0};

	checks_add(&checks, "files", CHECK_PASSED, "a is there");
	checks_add(&checks, "files", CHECK_FAILED, "b is missing");
	checks_add(&checks, "ports", CHECK_FAILED, "80 is taken");
	strings_add(&names, "files");
	checks_skip(&checks, &names);
	assert_false(checks_passed(&checks, "files"));
	assert_string_equal(checks_find(&checks, NULL, CHECK_FAILED)->name, "ports");
}

TEST(a_copy_outlives_its_list_and_is_written_as_json)
{
	AUTO(checks_clear) struct checks first = {0}, second = {0};
	AUTO(json_writer_clear) struct json_writer json = {0};

	checks_add(&first, "files", CHECK_FAILED, "b is missing")->is_certain = true;
	checks_advise(&first, "Create %s", "b");
	checks_set_subject(&first, "--b");
	checks_add_copy(&second, &first.list.items[0]);
	checks_clear(&first);
	checks_add(&second, "etcd", CHECK_NOT_SEEN, "no answer");
	assert_true(second.list.items[0].is_certain);
	assert_string_equal(second.list.items[0].subject, "--b");

	json_begin_object(&json, NULL);
	checks_write_json(&second, &json);
	json_end_object(&json);

	AUTO_FREE char *written = read_compact(json.out.data);
	expect_part("failed", written,
	            "name:'files',result:'failed',reason:'b is missing',advice:'Create b'");
	expect_part("not seen", written, "name:'etcd',result:'not-seen',reason:'no answer',advice:null");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_check_passes_only_if_it_was_seen_and_failed_for_no_subject),
	        cmocka_unit_test(a_skipped_check_neither_fails_nor_passes),
	        cmocka_unit_test(a_copy_outlives_its_list_and_is_written_as_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
