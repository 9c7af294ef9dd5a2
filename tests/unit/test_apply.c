/* The choices that `apply` makes for an admin. */
#include "support.h"

#include "guard/policy/change/change.h"

TEST(the_terms_of_the_trial)
{
	static const struct {
		const char *name;
		struct apply_facts facts;
		bool goes_back, is_mend;
		int ready_for;
	} rows[] = {
	        {"a change", {.live_is_ours = true, .live_is_confirmed = true}, true, false, 10},
	        {"a mend", {.pod_is_down = true}, true, true, 10},
	        {"a restart", {.is_restart = true, .live_is_ours = true}, false, false, 10},
	        {"an adoption", {.changes_nothing = true}, false, false, 10},
	        {"a rerun that was cut short",
	         {.changes_nothing = true, .live_is_ours = true},
	         true,
	         false,
	         10},
	        {"a rerun",
	         {.changes_nothing = true, .live_is_ours = true, .live_is_confirmed = true},
	         true,
	         false,
	         0},
	};
	const struct trial_rules defaults = {.rollback = ROLLBACK_UNCONFIRMED, .ready_for = SECONDS(10)};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct trial_rules rules = apply_trial_rules(&row->facts, defaults);

		expect_number(row->name, rules.rollback != ROLLBACK_NEVER, row->goes_back);
		expect_number(row->name, rules.is_mend, row->is_mend);
		expect_number(row->name, rules.ready_for, SECONDS(row->ready_for));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_terms_of_the_trial),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
