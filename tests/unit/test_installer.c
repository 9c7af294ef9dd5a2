#include "support.h"

#include "guard/policy/guard/installer_list.h"

#define WITH_INIT NO_RESTART ", initContainers: [{name: init}]"
#define WITH_SIDECAR NO_RESTART ", initContainers: [{name: init, restartPolicy: Always}]"
#define DELETED "deletionTimestamp: 2001-01-01T00:00:00Z"

enum {
	TRIALS = 500
};

static void expect_terminated(const char *row, const struct pod *pod, bool terminated, const char *why)
{
	AUTO(buffer_clear) struct buffer reason = {0};

	expect_number(row, installer_terminated(pod, &reason), terminated);
	expect_part(row, reason.data, why);
}

TEST(pods_of_a_real_kubelet)
{
	static const struct {
		const char *sample;
		bool terminated;
		const char *reason;
	} rows[] = {
	        {"nodeshutdown", true, "NodeShutdown"},
	        {"succeeded", true, "Succeeded"},
	        {"pending-no-kubelet", false, "Pending"},
	        {"gated", false, "Pending"},
	        {"running", false, "running"},
	        {"crashloopbackoff", false, "CrashLoopBackOff"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_sample(row->sample);

		expect_terminated(row->sample, pod, row->terminated, row->reason);
	}
}

TEST(terminated_table)
{
	static const struct {
		bool terminated;
		const char *reason, *metadata, *spec, *status;
	} rows[] = {
	        /* A running container comes first. */
	        {false, "main", "", NO_RESTART, "phase: Failed, " MAIN(RUNS)},
	        {false, "init", "", WITH_INIT, "phase: Failed, " INIT(RUNS)},
	        {false, "debugger", "", NO_RESTART, "phase: Succeeded, " MAIN(EXITED(0)) ", " DEBUGGER(RUNS)},
	        /* Then the phase. */
	        {true, "OutOfcpu", "", "", "phase: Failed, reason: OutOfcpu"},
	        {true, "Succeeded", DELETED, "", "phase: Succeeded"},
	        {true, "Failed", "", WITH_INIT, "phase: Failed, " INIT(EXITED(1)) ", " MAIN(WAITS("a"))},
	        /* Then containers that have all ended for good. */
	        {true, "terminated", "", NO_RESTART, "phase: Running, " MAIN(EXITED(1))},
	        {true, "terminated", "", NO_RESTART, "phase: Unknown, " MAIN(EXITED(0))},
	        {true, "terminated", "", WITH_INIT, "phase: Running, " INIT(EXITED(0)) ", " MAIN(EXITED(0))},
	        {true, "terminated", "", "restartPolicy: OnFailure", "phase: Running, " MAIN(EXITED(0))},
	        {false, "restarted", "", "restartPolicy: OnFailure", "phase: Running, " MAIN(EXITED(1))},
	        {false, "restarted", "", "", "phase: Running, " MAIN(EXITED(0))},
	        {false, "init", "", WITH_SIDECAR, "phase: Running, " INIT(EXITED(0)) ", " MAIN(EXITED(0))},
	        {false, "restarted", "", NO_RESTART ", containers: [{name: main, restartPolicy: Always}]",
	         "phase: Running, " MAIN(EXITED(0))},
	        {false, "restarted", "",
	         NO_RESTART ", containers: [{name: main, restartPolicy: Never, restartPolicyRules: "
	                    "[{action: Restart, exitCodes: {operator: In, values: [42]}}]}]",
	         "phase: Running, " MAIN(EXITED(42))},
	        /* Anything else blocks. */
	        {false, "yet to run", "", NO_RESTART, ""},
	        {false, "Pending", "", NO_RESTART ", containers: []", "phase: Pending"},
	        {false, "Pending", "", NO_RESTART, "phase: Pending, reason: NodeShutdown"},
	        {false, "deleted", DELETED, NO_RESTART, "phase: Pending"},
	        {false, "yet to run", "", WITH_INIT, "phase: Pending, " INIT(EXITED(0))},
	        {false, "yet to run", "", WITH_INIT, "phase: Running, " MAIN(EXITED(0))},
	        {false, "yet to run", "", NO_RESTART ", ephemeralContainers: [{name: debugger}]",
	         "phase: Running, " MAIN(EXITED(0))},
	        {false, "Running", "", NO_RESTART, "phase: Running, " MAIN("")},
	        {false, "ErrImagePull", "", NO_RESTART, "phase: Pending, " MAIN(WAITS("ErrImagePull"))},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free)
		struct pod *pod = pod_from((struct pod_text){row->metadata, row->spec, row->status});
		AUTO_FREE char *name = xformat("%s; %s", row->spec, row->status);

		expect_terminated(name, pod, row->terminated, row->reason);
	}
}

TEST(names)
{
	static const struct {
		const char *name, *node;
		struct attempt attempt;
	} rows[] = {
	        {"installer-7-a", "a", {7, -1}},
	        {"installer-0-a", "a", {0, -1}},
	        {"installer-12-retry-3-master-0.example.com", "master-0.example.com", {12, 3}},
	        {"installer-7-10-0-0-1", "10-0-0-1", {7, -1}},
	        {"installer-7-retry-2", "retry-2", {7, -1}},
	        {"installer-7-retry-1-retry-2", "retry-2", {7, 1}},
	        {"installer-10-0-0-1", "10-0-0-1", {NO_REVISION, -1}},
	        {"installer-7x-a", "a", {NO_REVISION, -1}},
	        {"installer--7-a", "a", {NO_REVISION, -1}},
	        {"installer-99999999999999999999-a", "a", {NO_REVISION, -1}},
	};
	struct attempt attempt;

	ARRAY_FOREACH (row, ROWS(rows)) {
		assert_true(attempt_parse(row->name, row->node, &attempt));
		expect_number(row->name, attempt.revision, row->attempt.revision);
		expect_number(row->name, attempt.retry, row->attempt.retry);
	}
	assert_false(attempt_parse("revision-pruner-7-a", "a", &attempt));
	assert_false(attempt_parse("installers-7-a", "a", &attempt));
}

static enum installer_verdict judge(const struct claim *claim, const char *name, const char *status)
{
	AUTO_FREE char *metadata = xformat("name: %s", name);
	AUTO(pod_free) struct pod *pod = pod_from((struct pod_text){metadata, "nodeName: a", status});
	AUTO(buffer_clear) struct buffer reason = {0};

	return installer_judge(claim, pod, &reason);
}

TEST(which_pods_count)
{
	static char *ignored[] = {"installer-6-a"};
	static const struct claim host = {.revision = 7}, any_revision = {.revision = NO_REVISION},
	                          downgrade = {.revision = 7, .allow_downgrade = true},
	                          nameless = {.revision = 7, .in_pod = true},
	                          retry = {.revision = 7, .in_pod = true, .own_pod = "installer-7-retry-2-a"},
	                          job = {.revision = 7, .in_pod = true, .own_pod = "some-job"},
	                          admin = {.revision = 7, .ignored = {ignored, 1}};
	static const struct {
		const struct claim *claim;
		const char *name, *if_live, *if_failed;
	} rows[] = {
	        {&host, "installer-6-a", "blocking", "terminated"},
	        {&host, "installer-7-retry-9-a", "blocking", "terminated"},
	        {&host, "installer-10-a", "newer", "newer"},
	        {&host, "installer-manual", "blocking", "terminated"},
	        {&host, "revision-pruner-8-a", "ignored", "ignored"},
	        {&any_revision, "installer-8-a", "blocking", "terminated"},
	        {&downgrade, "installer-8-a", "blocking", "terminated"},
	        {&nameless, "installer-7-a", "ignored", "terminated"},
	        {&nameless, "installer-6-a", "blocking", "terminated"},
	        {&retry, "installer-7-a", "blocking", "terminated"},
	        {&retry, "installer-7-retry-1-a", "blocking", "terminated"},
	        {&retry, "installer-7-retry-2-a", "self", "self"},
	        {&retry, "installer-7-retry-10-a", "ignored", "terminated"},
	        {&retry, "installer-6-retry-10-a", "blocking", "terminated"},
	        {&job, "installer-7-a", "blocking", "terminated"},
	        {&admin, "installer-6-a", "ignored", "ignored"},
	        {&admin, "installer-6-retry-1-a", "blocking", "terminated"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		expect_text(row->name, installer_verdict_name(judge(row->claim, row->name, "phase: Pending")),
		            row->if_live);
		expect_text(row->name, installer_verdict_name(judge(row->claim, row->name, "phase: Failed")),
		            row->if_failed);
	}
}

static char *random_name(unsigned *seed, int64_t *revision)
{
	static const char *const attempts[] = {"",          "-retry-0", "-retry-1",
	                                       "-retry-01", "-retry-2", "-retry-10"};

	*revision = 9 + (int64_t)random_below(seed, 3);
	return xformat("installer-%d%s-a", (int)*revision, RANDOM_OF(seed, attempts));
}

TEST(of_two_live_installers_exactly_one_waits)
{
	for (unsigned trial = 0, seed = 1; trial < TRIALS; trial++) {
		struct claim first = {.in_pod = true}, second = {.in_pod = true};
		AUTO_FREE char *one = random_name(&seed, &first.revision);
		AUTO_FREE char *other = random_name(&seed, &second.revision);
		AUTO_FREE char *row = xformat("%s and %s", one, other);

		first.own_pod = one;
		second.own_pod = other;
		expect_number(row,
		              (judge(&first, other, "phase: Pending") == INSTALLER_BLOCKING) +
		                      (judge(&second, one, "phase: Pending") == INSTALLER_BLOCKING),
		              !streq(one, other));
	}
}

static char *describe_installer_list(const struct claim *claim, struct pod *const *pods, size_t count)
{
	AUTO(installer_list_clear) struct installer_list installers = {0};
	struct buffer text = {0};

	for (size_t i = 0; i < count; i++)
		installer_list_add(&installers, claim, &(struct installer_evidence){0}, pods[i]);
	installer_list_finish(&installers, claim, &(struct installer_evidence){0});
	ARRAY_FOREACH (pod, installers.pods)
		buffer_printf(&text, "%s %s; ", pod->name, installer_verdict_name(pod->verdict));
	installer_list_describe(&installers, INSTALLER_BLOCKING, &text);
	return text.data;
}

TEST(order_of_pods_changes_nothing)
{
	for (unsigned trial = 0, seed = 2; trial < TRIALS; trial++) {
		const struct claim claim = {
		        .revision = 10, .in_pod = true, .own_pod = "installer-10-retry-4-a"};
		struct pod *pods[12];

		for (size_t i = 0; i < LENGTH_OF(pods); i++) {
			AUTO_FREE char *name =
			        xformat("installer-%zu-retry-%zu-a", 8 + random_below(&seed, 4), i);

			pods[i] = random_pod(&seed, name);
		}
		AUTO_FREE char *before = describe_installer_list(&claim, pods, LENGTH_OF(pods));
		shuffle(&seed, pods, LENGTH_OF(pods));
		AUTO_FREE char *after = describe_installer_list(&claim, pods, LENGTH_OF(pods));
		assert_string_equal(before, after);
		ARRAY_FOREACH (pod, ROWS(pods))
			pod_free(pod);
	}
}

TEST(reason_age_and_deletion_decide_nothing)
{
	for (unsigned trial = 0, seed = 3; trial < TRIALS; trial++) {
		AUTO(pod_free) struct pod *pod = random_pod(&seed, "installer-6-a");
		AUTO(buffer_clear) struct buffer reason = {0};
		bool terminated = installer_terminated(pod, &reason);

		assert_false(terminated && pod_running_container(pod));
		pod->reason = "NodeShutdown";
		pod->created_at = pod->deleted_at = pod->newest_timestamp = 1;
		assert_int_equal(installer_terminated(pod, &reason), terminated);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pods_of_a_real_kubelet),
	        cmocka_unit_test(terminated_table),
	        cmocka_unit_test(names),
	        cmocka_unit_test(which_pods_count),
	        cmocka_unit_test(of_two_live_installers_exactly_one_waits),
	        cmocka_unit_test(order_of_pods_changes_nothing),
	        cmocka_unit_test(reason_age_and_deletion_decide_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
