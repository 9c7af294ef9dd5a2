/* No attempt and no pause ends after the deadline. That holds however long the test itself takes. */
#include "support.h"

#include "guard/kube/retry.h"

static const msec_t budgets[] = {0, 1, 200, SECONDS(2), SECONDS(24), SECONDS(3600)};

TEST(an_attempt_ends_by_the_deadline)
{
	ARRAY_FOREACH (budget, ROWS(budgets))
		for (unsigned timeouts = 0; timeouts < 8; timeouts++) {
			struct deadline deadline = deadline_in(*budget);

			assert_true(retry_attempt_end(&(struct retry){.timeouts = timeouts}, deadline) <=
			            deadline.at);
		}
}

TEST(a_pause_ends_by_the_deadline_whatever_the_server_asks)
{
	ARRAY_FOREACH (budget, ROWS(budgets)) {
		struct deadline deadline = deadline_in(*budget);
		struct client client = {.in_outage = true};
		struct call call = {.answer = ANSWER_TRANSIENT, .exchange.retry_after = SECONDS(7200)};
		struct retry retry = {0};

		assert_int_equal(retry_plan(&retry, &client, &call, deadline, &(struct error){0}), 0);
		assert_int_equal(retry.due, deadline.at);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(an_attempt_ends_by_the_deadline),
	        cmocka_unit_test(a_pause_ends_by_the_deadline_whatever_the_server_asks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
