/* The trial policy: a series of looks at the pod, and the action after each. */
#include "support.h"

#include "guard/policy/change/trial_step.h"

/* The trial begins at 100 s on both clocks, so that no time in it is 0. Rows count from there. */
#define BEGAN SECONDS(100)

static const struct sandbox own_sandbox = {.id = "own"};
static const struct runtime_container first_crash = {.id = "a", .attempt = 0, .finished_at = BEGAN + 1};
static const struct runtime_container second_crash = {.id = "b", .attempt = 1, .finished_at = BEGAN + 2};
static const struct runtime_container other_containers_crash = {
        .id = "c", .attempt = 0, .finished_at = BEGAN + 2};
static const struct runtime_container crash_of_last_week = {.id = "d", .attempt = 4, .finished_at = 1};

static const struct container_probes timed_out = {.failure = FAILED_TIMED_OUT};

#define MIRROR(pod_state, ...)                                                                               \
	{                                                                                                    \
		.state = (pod_state), __VA_ARGS__                                                            \
	}
#define NODE(pod_state, ...)                                                                                 \
	{                                                                                                    \
		.state = (pod_state), .from_node = true, .sandbox = &own_sandbox, __VA_ARGS__                \
	}
#define CRASHED(container) NODE(POD_FAILING, .crash = &(container), .culprit = &(container))
#define OLD_POD_RUNS                                                                                         \
	{                                                                                                    \
		.state = POD_NOT_STARTED, .from_node = true, .old_pod_runs = true                            \
	}
#define NO_POD(...)                                                                                          \
	{                                                                                                    \
		.state = POD_NOT_STARTED, .from_node = true, __VA_ARGS__                                     \
	}

struct look {
	int second;
	struct readiness readiness;
	enum trial_action action;
};

static void expect_actions(const char *name, struct trial_rules rules, const struct look *looks, size_t count)
{
	struct trial_progress progress =
	        trial_progress_new((struct instant){.monotonic = BEGAN, .wall = BEGAN});

	for (const struct look *look = looks; look < looks + count; look++) {
		AUTO_FREE char *row = xformat("%s, at %d s", name, look->second);
		msec_t now = BEGAN + SECONDS(look->second);

		trial_progress_note(&progress, &look->readiness, now);
		struct trial_decision decision = trial_decide(&rules, &progress, &look->readiness, now);
		expect_number(row, decision.action, look->action);
		if (decision.action == TRIAL_WAIT)
			assert_true(decision.look_again_at > now &&
			            decision.look_again_at <= decision.ends_at);
	}
}

#define EXPECT(name, rules, ...)                                                                             \
	expect_actions(name, rules, (const struct look[]){__VA_ARGS__},                                      \
	               LENGTH_OF(((const struct look[]){__VA_ARGS__})))

static struct trial_rules terms(enum rollback_policy rollback, int budget)
{
	return (struct trial_rules){.budget = SECONDS(budget),
	                            .ready_for = SECONDS(10),
	                            .rollback = rollback,
	                            .old_grace_period = SECONDS(30)};
}

TEST(ready_takes_ten_unbroken_seconds)
{
	EXPECT("by the mirror pod", terms(ROLLBACK_NEVER, 300), {1, MIRROR(POD_UNREADY), TRIAL_WAIT},
	       {20, MIRROR(POD_WELL, .run = "a"), TRIAL_WAIT}, {29, MIRROR(POD_WELL, .run = "a"), TRIAL_WAIT},
	       {30, MIRROR(POD_WELL, .run = "a", .needs_fresh_mirror = true), TRIAL_LOOK_AFRESH},
	       {30, MIRROR(POD_WELL, .run = "a"), TRIAL_CONFIRM}, {31, MIRROR(POD_FAILING), TRIAL_WAIT},
	       {50, MIRROR(POD_WELL, .run = "a"), TRIAL_WAIT},
	       {60, MIRROR(POD_WELL, .run = "restarted between looks"), TRIAL_WAIT},
	       {69, MIRROR(POD_UNSEEN), TRIAL_WAIT},
	       {70, MIRROR(POD_WELL, .run = "restarted between looks"), TRIAL_WAIT},
	       {80, MIRROR(POD_WELL, .run = "restarted between looks"), TRIAL_CONFIRM});
	EXPECT("a doubt delays, but does not start the count again", terms(ROLLBACK_DEGRADED, 300),
	       {1, NODE(POD_WELL, .run = "a"), TRIAL_WAIT}, {12, NODE(POD_DOUBTFUL, .run = "a"), TRIAL_WAIT},
	       {13, NODE(POD_WELL, .run = "a"), TRIAL_CONFIRM});
}

TEST(a_certain_failure_is_undone_at_once)
{
	EXPECT("the second crash", terms(ROLLBACK_DEGRADED, 300), {1, CRASHED(first_crash), TRIAL_WAIT},
	       {2, CRASHED(first_crash), TRIAL_WAIT}, {3, CRASHED(second_crash), TRIAL_GO_BACK});
	EXPECT("two containers, once each", terms(ROLLBACK_DEGRADED, 300),
	       {1, CRASHED(first_crash), TRIAL_WAIT}, {3, CRASHED(other_containers_crash), TRIAL_WAIT});
	EXPECT("a crash from before the trial", terms(ROLLBACK_DEGRADED, 300),
	       {1, NODE(POD_WELL, .crash = &crash_of_last_week), TRIAL_WAIT},
	       {3, CRASHED(second_crash), TRIAL_WAIT});
	EXPECT("no image", terms(ROLLBACK_DEGRADED, 300),
	       {1, NODE(POD_FAILING, .hopeless = true), TRIAL_GO_BACK});
	EXPECT("the mirror pod's second restart", terms(ROLLBACK_DEGRADED, 300),
	       {1, MIRROR(POD_FAILING, .restarts = 1), TRIAL_WAIT},
	       {2, MIRROR(POD_FAILING, .restarts = 2), TRIAL_GO_BACK});
	EXPECT("with no rollback it may yet recover", terms(ROLLBACK_NEVER, 300),
	       {1, CRASHED(first_crash), TRIAL_WAIT}, {3, CRASHED(second_crash), TRIAL_WAIT},
	       {300, CRASHED(second_crash), TRIAL_GIVE_UP});
}

TEST(one_crash_is_enough_only_if_the_api_server_refuses_to_start)
{
	/* The old pod is last seen at 30 s. */
	static const struct {
		const char *name, *container;
		int started, finished;
		bool api_server_is_down;
		enum trial_action action;
	} rows[] = {
	        {"a bad flag", "kube-apiserver", 35, 36, true, TRIAL_GO_BACK},
	        {"it gave up on etcd", "kube-apiserver", 35, 55, true, TRIAL_WAIT},
	        {"the old pod held the port", "kube-apiserver", 29, 30, true, TRIAL_WAIT},
	        {"a crash from before the trial", "kube-apiserver", -9, -8, true, TRIAL_WAIT},
	        {"another API server answers", "kube-apiserver", 35, 36, false, TRIAL_WAIT},
	        {"another program", "kube-vip", 35, 36, true, TRIAL_WAIT},
	};

	for (size_t i = 0; i < LENGTH_OF(rows); i++) {
		const struct runtime_container crash = {.id = "a",
		                                        .name = rows[i].container,
		                                        .started_at = BEGAN + SECONDS(rows[i].started),
		                                        .finished_at = BEGAN + SECONDS(rows[i].finished)};
		struct readiness crashed = CRASHED(crash);

		crashed.api_server_is_down = rows[i].api_server_is_down;
		EXPECT(rows[i].name, terms(ROLLBACK_DEGRADED, 300), {30, OLD_POD_RUNS, TRIAL_WAIT},
		       {56, crashed, rows[i].action});
	}
}

TEST(the_end_of_the_budget)
{
	static const struct {
		const char *name;
		struct readiness readiness;
		enum trial_action if_degraded;
	} rows[] = {
	        {"unready on the node", NODE(POD_UNREADY), TRIAL_GO_BACK},
	        {"never started", NO_POD(), TRIAL_GO_BACK},
	        {"never replaced", OLD_POD_RUNS, TRIAL_GO_BACK},
	        {"its probe fails only for us", NODE(POD_UNSEEN, .failing_probes = &timed_out),
	         TRIAL_GIVE_UP},
	        {"the kubelet disagrees", NODE(POD_DOUBTFUL), TRIAL_GIVE_UP},
	        {"an unready mirror pod", MIRROR(POD_UNREADY), TRIAL_GIVE_UP},
	        {"no mirror pod", MIRROR(POD_NOT_STARTED), TRIAL_GIVE_UP},
	        {"no evidence", MIRROR(POD_UNSEEN), TRIAL_GIVE_UP},
	        {"a Degraded mirror pod", MIRROR(POD_FAILING), TRIAL_GO_BACK},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct look early = {1, row->readiness, TRIAL_WAIT};

		EXPECT(row->name, terms(ROLLBACK_NEVER, 300), early, {300, row->readiness, TRIAL_GIVE_UP});
		EXPECT(row->name, terms(ROLLBACK_DEGRADED, 300), early,
		       {300, row->readiness, row->if_degraded});
		EXPECT(row->name, terms(ROLLBACK_UNCONFIRMED, 300), early,
		       {300, row->readiness, TRIAL_GO_BACK});
	}
	EXPECT("ready between crashes", terms(ROLLBACK_DEGRADED, 20),
	       {1, MIRROR(POD_WELL, .run = "a"), TRIAL_WAIT},
	       {15, MIRROR(POD_WELL, .run = "b", .restarts = 1), TRIAL_WAIT},
	       {20, MIRROR(POD_WELL, .run = "b", .restarts = 1), TRIAL_GO_BACK});
}

TEST(delays_that_are_not_the_revisions_fault)
{
	EXPECT("a slow exit and a late kubelet", terms(ROLLBACK_DEGRADED, 20), {29, OLD_POD_RUNS, TRIAL_WAIT},
	       {90, NO_POD(.api_server_is_down = true), TRIAL_WAIT}, {100, NODE(POD_UNREADY), TRIAL_WAIT},
	       {105, NODE(POD_WELL), TRIAL_WAIT}, {115, NODE(POD_WELL), TRIAL_CONFIRM});
	EXPECT("an old pod that outlasts its grace period", terms(ROLLBACK_DEGRADED, 20),
	       {59, OLD_POD_RUNS, TRIAL_WAIT}, {60, OLD_POD_RUNS, TRIAL_GO_BACK});
	EXPECT("a kubelet that has its API server", terms(ROLLBACK_DEGRADED, 20),
	       {10, OLD_POD_RUNS, TRIAL_WAIT}, {29, NO_POD(), TRIAL_WAIT}, {30, NO_POD(), TRIAL_GO_BACK});
	EXPECT("with nothing to undo, the budget holds", terms(ROLLBACK_NEVER, 20),
	       {20, OLD_POD_RUNS, TRIAL_GIVE_UP});
}

TEST(a_pod_that_we_cannot_probe_is_not_undone_for_that)
{
	struct trial_rules rules = terms(ROLLBACK_UNCONFIRMED, 300);
	const struct readiness unprobed = NODE(POD_UNSEEN, .unprobed_for = SECONDS(30));

	EXPECT("its mirror pod may yet come", rules, {1, unprobed, TRIAL_WAIT}, {299, unprobed, TRIAL_WAIT},
	       {300, unprobed, TRIAL_GIVE_UP});
	rules.is_offline = true;
	EXPECT("offline", rules, {1, unprobed, TRIAL_WAIT}, {40, unprobed, TRIAL_WAIT},
	       {41, unprobed, TRIAL_GIVE_UP});
	EXPECT("the kubelet has killed it", rules, {1, unprobed, TRIAL_WAIT},
	       {30, CRASHED(first_crash), TRIAL_WAIT}, {31, unprobed, TRIAL_WAIT},
	       {71, unprobed, TRIAL_GO_BACK});
}

TEST(no_sandbox_is_certain_well_before_the_budget_ends)
{
	struct trial_rules rules = terms(ROLLBACK_UNCONFIRMED, 300);

	EXPECT("with the API server down", rules, {30, OLD_POD_RUNS, TRIAL_WAIT},
	       {114, NO_POD(.api_server_is_down = true), TRIAL_WAIT},
	       {115, NO_POD(.api_server_is_down = true), TRIAL_GO_BACK});
	EXPECT("with it up", rules, {84, NO_POD(), TRIAL_WAIT}, {85, NO_POD(), TRIAL_GO_BACK});
}

#define PROBED(...) NODE(POD_UNREADY, .failing_probes = &(struct container_probes){__VA_ARGS__})

TEST(a_refused_or_idle_program_gets_a_minute_and_a_slow_one_its_budget)
{
	struct trial_rules rules = terms(ROLLBACK_UNCONFIRMED, 300);

	EXPECT("a program that we do not know", rules, {1, PROBED(.failure = FAILED_REFUSED), TRIAL_WAIT},
	       {200, PROBED(.failure = FAILED_REFUSED), TRIAL_WAIT});
	rules.knows_program = true;
	EXPECT("401", rules, {1, PROBED(.failure = FAILED_REFUSED), TRIAL_WAIT},
	       {55, PROBED(.failure = FAILED_REFUSED), TRIAL_WAIT},
	       {56, PROBED(.failure = FAILED_REFUSED), TRIAL_GO_BACK});
	EXPECT("unreachable and idle", rules, {1, PROBED(.work = 100), TRIAL_WAIT},
	       {56, PROBED(.work = 900), TRIAL_GO_BACK});
	EXPECT("unreachable and loading its data", rules, {1, PROBED(.work = 100), TRIAL_WAIT},
	       {56, PROBED(.work = 30000), TRIAL_WAIT}, {200, PROBED(.work = 90000), TRIAL_WAIT});
	EXPECT("unreachable, and its work is not seen", rules, {1, PROBED(.work = 0), TRIAL_WAIT},
	       {200, PROBED(.work = 0), TRIAL_WAIT});
	EXPECT("403 until it has read its roles", rules, {1, PROBED(.failure = FAILED_REFUSED), TRIAL_WAIT},
	       {9, PROBED(.failure = FAILED_UNREADY), TRIAL_WAIT},
	       {200, PROBED(.failure = FAILED_UNREADY), TRIAL_WAIT});
}

/* Looks every 250 ms at a pod that is well from the start. The checks fail from and until these seconds. */
TEST(the_checks_must_pass_at_the_end)
{
	static const struct {
		const char *name;
		int fails_from, fails_until, leads_from;
		msec_t patience;
		enum trial_action action;
		int ends_at, most_rounds;
	} rows[] = {
	        {"all pass", 0, 0, -1, NEVER, TRIAL_CONFIRM, 10, 2},
	        {"the API server is slow to reconnect", 0, 14, -1, NEVER, TRIAL_CONFIRM, 14, 15},
	        {"one fails later", 5, 999, -1, PATIENCE_WITH_CERTAINTY, TRIAL_GO_BACK, 11, 3},
	        {"another cluster", 0, 999, -1, PATIENCE_WITH_CERTAINTY, TRIAL_GO_BACK, 1, 2},
	        {"one wrong answer", 0, 1, -1, PATIENCE_WITH_CERTAINTY, TRIAL_CONFIRM, 10, 3},
	        {"refused", 0, 999, -1, PATIENCE_WITH_REFUSAL, TRIAL_GO_BACK, 55, 56},
	        {"--verify never passes", 0, 999, -1, NEVER, TRIAL_GO_BACK, 300, 301},
	        {"a leader must stay up", 0, 16, 16, PATIENCE_WITH_REFUSAL, TRIAL_CONFIRM, 26, 18},
	};
	const struct readiness well = NODE(POD_WELL);
	struct trial_rules rules = terms(ROLLBACK_DEGRADED, 300);

	rules.has_checks = true;
	ARRAY_FOREACH (row, ROWS(rows)) {
		struct trial_progress progress =
		        trial_progress_new((struct instant){.monotonic = BEGAN, .wall = BEGAN});
		enum trial_action action = TRIAL_WAIT;
		msec_t passed = 0;
		int rounds = 0;

		while (action == TRIAL_WAIT || action == TRIAL_CHECK) {
			const struct check_round round = {
			        .has_failure = passed >= SECONDS(row->fails_from) &&
			                       passed < SECONDS(row->fails_until),
			        .patience = row->patience,
			        .leads = row->leads_from >= 0 && passed >= SECONDS(row->leads_from),
			        .is_complete = true,
			};

			trial_progress_note(&progress, &well, BEGAN + passed);
			action = trial_decide(&rules, &progress, &well, BEGAN + passed).action;
			if (action == TRIAL_CHECK) {
				trial_progress_note_checks(&progress, &round, BEGAN + passed);
				assert_true(++rounds <= row->most_rounds);
			} else if (action == TRIAL_WAIT) {
				passed += 250;
			}
		}
		expect_number(row->name, action, row->action);
		expect_number(row->name, passed, SECONDS(row->ends_at));
	}
}

TEST(a_repair_goes_back_only_if_it_fails_itself)
{
	struct trial_rules repair = terms(ROLLBACK_UNCONFIRMED, 20);

	repair.is_repair = true;
	EXPECT("unready", repair, {1, NODE(POD_UNREADY), TRIAL_WAIT},
	       {100, NODE(POD_UNREADY), TRIAL_GIVE_UP});
	EXPECT("crashing", repair, {1, CRASHED(first_crash), TRIAL_WAIT},
	       {2, CRASHED(second_crash), TRIAL_GO_BACK});
}

TEST(a_kubelet_is_stuck_only_if_it_keeps_the_old_pod)
{
	static const struct sandbox old = {.id = "old", .ready = true};
	static const struct {
		const char *name;
		struct readiness readiness;
		int old_pod_ran_until, stuck_from;
	} rows[] = {
	        {"the old pod had crashed", {.old_sandbox = &old}, 0, 60},
	        {"it exits late", {.old_sandbox = &old}, 80, 109},
	        {"it runs on", {.old_sandbox = &old}, 999, 150},
	        {"it has gone", {0}, 10, -1},
	        {"the new pod is there", {.old_sandbox = &old, .sandbox = &own_sandbox}, 0, -1},
	};
	const struct trial_rules rules = {.old_grace_period = SECONDS(90)};

	for (size_t i = 0; i < LENGTH_OF(rows); i++) {
		struct trial_progress progress = trial_progress_new((struct instant){.monotonic = BEGAN});
		struct readiness readiness = rows[i].readiness;
		int stuck_from = -1;

		for (int second = 0; second < 300 && stuck_from < 0; second++) {
			readiness.old_pod_runs = second < rows[i].old_pod_ran_until;
			trial_progress_note(&progress, &readiness, BEGAN + SECONDS(second));
			if (trial_kubelet_is_stuck(&rules, &progress, &readiness, BEGAN + SECONDS(second)))
				stuck_from = second;
		}
		expect_number(rows[i].name, stuck_from, rows[i].stuck_from);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(ready_takes_ten_unbroken_seconds),
	        cmocka_unit_test(a_certain_failure_is_undone_at_once),
	        cmocka_unit_test(one_crash_is_enough_only_if_the_api_server_refuses_to_start),
	        cmocka_unit_test(the_end_of_the_budget),
	        cmocka_unit_test(delays_that_are_not_the_revisions_fault),
	        cmocka_unit_test(a_pod_that_we_cannot_probe_is_not_undone_for_that),
	        cmocka_unit_test(no_sandbox_is_certain_well_before_the_budget_ends),
	        cmocka_unit_test(a_refused_or_idle_program_gets_a_minute_and_a_slow_one_its_budget),
	        cmocka_unit_test(the_checks_must_pass_at_the_end),
	        cmocka_unit_test(a_repair_goes_back_only_if_it_fails_itself),
	        cmocka_unit_test(a_kubelet_is_stuck_only_if_it_keeps_the_old_pod),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
