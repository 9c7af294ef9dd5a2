#include "support.h"

#include "guard/policy/pods/reap.h"
#include "guard/policy/pods/reap_state.h"

#define LIST(...) ((struct strings){(char *[]){__VA_ARGS__}, LENGTH_OF(((char *[]){__VA_ARGS__}))})
#define OWNED_BY(kind) "ownerReferences: [{kind: " kind ", name: owner}]"
#define MANAGED OWNED_BY("ReplicaSet")
#define ANNOTATED(annotations) "annotations: {" annotations "}"
#define EVICT "descheduler.alpha.kubernetes.io/evict: "
#define SPARE "descheduler.alpha.kubernetes.io/prefer-no-eviction: "
#define RESTARTED(name, count, state) "{name: " name ", restartCount: " #count ", state: {" state "}}"
#define NOW "2030-01-01T01:00:00Z"

/* The pods that each filter is tried on. */
static const struct {
	const char *name;
	struct pod_text text;
} pods[] = {
        {"old", {"creationTimestamp: 2030-01-01T00:00:00Z, " MANAGED, "", "phase: Running, " READY}},
        {"unready",
         {"creationTimestamp: 2030-01-01T00:50:00Z, " OWNED_BY("Job"), "",
          "phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: "
          "2030-01-01T00:55:00Z}]"}},
        {"rejected", {"namespace: other", "", "phase: Failed, reason: NodeShutdown"}},
        {"backing-off",
         {"", "",
          "phase: Running, containerStatuses: [" RESTARTED("main", 2, WAITS("CrashLoopBackOff")) "]"}},
        {"crashed-again",
         {"", "",
          "phase: Running, containerStatuses: [" RESTARTED("main", 2, EXITED(1)) ", " RESTARTED("second", 1,
                                                                                                RUNS) "]"}},
        {"crashed-once", {"", "", "phase: Running, " MAIN("terminated: {exitCode: 137, reason: OOMKilled}")}},
        {"given-up",
         {"", "restartPolicy: OnFailure",
          "phase: Failed, containerStatuses: [" RESTARTED("main", 1, EXITED(2)) "]"}},
        {"recovered",
         {"", "",
          "phase: Running, containerStatuses: [{name: main, state: {running: {}}, lastState: {terminated: "
          "{exitCode: 1, reason: OOMKilled}}}]"}},
        {"init-loops",
         {"", "initContainers: [{name: init}]",
          "phase: Pending, initContainerStatuses: [" RESTARTED("init", 5, EXITED(1)) "]"}},
};

TEST(filters)
{
	const struct {
		struct reap_rules rules;
		const char *selected;
	} rows[] = {
	        {{.states = LIST("Failed")}, "rejected given-up"},
	        {{.states = LIST("NodeShutdown", "OOMKilled")}, "rejected crashed-once"},
	        {{.states = LIST("CrashLoopBackOff")}, "backing-off crashed-again"},
	        {{.states = LIST("CrashLoopBackOff"), .include_init_containers = true},
	         "backing-off crashed-again init-loops"},
	        {{.states = LIST("Running"), .min_restarts = 2}, "backing-off crashed-again"},
	        {{.min_restarts = 3}, "crashed-again"},
	        {{.min_restarts = 4, .include_init_containers = true}, "init-loops"},
	        {{.exit_codes = LIST("1", "137")}, "crashed-again crashed-once"},
	        {{.exit_codes = LIST("0")}, ""},
	        {{.older_than = MINUTES(9)}, "old unready"},
	        {{.older_than = MINUTES(11)}, "old"},
	        {{.conditions = LIST("Ready=False"), .condition_for = MINUTES(4)}, "unready"},
	        {{.conditions = LIST("Ready=False"), .condition_for = MINUTES(6)}, ""},
	        {{.conditions = LIST("Ready=True", "Ready=False")}, "old unready"},
	        {{.owner_kinds = LIST("Job")}, "unready"},
	        {{.owner_kinds = LIST("Job"), .states = LIST("Failed")}, ""},
	        {{.older_than = MINUTES(1), .excluded_owner_kinds = LIST("Job")}, "old"},
	        {{.states = LIST("Failed"), .excluded_namespaces = LIST("other")}, "given-up"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer selected = {0}, reason = {0};
		AUTO_FREE char *name = xformat("row %td", row - rows + 1);

		ARRAY_FOREACH (candidate, ROWS(pods)) {
			AUTO(pod_free) struct pod *pod = pod_from(candidate->text);

			if (!reap_matches(&row->rules, pod, time_of(NOW), &reason))
				continue;
			buffer_separate(&selected, " ");
			buffer_puts(&selected, candidate->name);
		}
		expect_text(name, buffer_text(&selected), row->selected);
	}
}

TEST(real_crash_loop_is_running_and_not_failed)
{
	AUTO(pod_free) struct pod *pod = pod_sample("crashloopbackoff");
	AUTO(buffer_clear) struct buffer reason = {0};

	assert_true(reap_matches(&(struct reap_rules){.states = LIST("CrashLoopBackOff")}, pod, 0, &reason));
	assert_true(reap_matches(&(struct reap_rules){.states = LIST("Running")}, pod, 0, &reason));
	assert_false(reap_matches(&(struct reap_rules){.states = LIST("Failed")}, pod, 0, &reason));
}

TEST(protections)
{
	static const struct {
		const char *why; /* NULL if nothing protects it */
		char *lifted_by; /* NULL if nothing lifts it */
		const char *metadata, *spec;
	} rows[] = {
	        {NULL, NULL, MANAGED, "priority: 1999999999, volumes: [{name: a, configMap: {}}]"},
	        {"DaemonSet", "daemonset", OWNED_BY("DaemonSet"), ""},
	        {"critical", "critical", MANAGED, "priority: 2000000000"},
	        {"local storage", "local-storage", MANAGED, "volumes: [{name: a, emptyDir: {}}]"},
	        {"local storage", "local-storage", MANAGED, "volumes: [{name: a, hostPath: {path: /}}]"},
	        {"bare", "bare", "", ""},
	        {NULL, NULL, ANNOTATED(EVICT "'true'"), "priority: 2000000000"},
	        {NULL, NULL, ANNOTATED(EVICT "''"), ""},
	        {"prefer-no-eviction", NULL, ANNOTATED(SPARE "''") ", " MANAGED, ""},
	        {"prefer-no-eviction", NULL, ANNOTATED(SPARE "'true', " EVICT "'true'"), ""},
	        {"mirror", NULL, ANNOTATED("kubernetes.io/config.mirror: a, " EVICT "'true'"), ""},
	        {"deleted", NULL, ANNOTATED(EVICT "'true'") ", deletionTimestamp: " NOW, ""},
	        {"our own", NULL, ANNOTATED(EVICT "'true'") ", name: reaper", ""},
	};
	const struct strings liftable = LIST("daemonset", "critical", "local-storage", "bare");

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_from((struct pod_text){row->metadata, row->spec, ""});
		struct reap_rules rules = {.own_pod = "reaper"};

		expect_part(row->metadata, reap_protection(&rules, pod) ?: "unprotected",
		            row->why ?: "unprotected");
		ARRAY_FOREACH (name, liftable) {
			rules.unprotected = (struct strings){name, 1};
			expect_number(row->metadata, !reap_protection(&rules, pod),
			              !row->why || streq(*name, row->lifted_by));
		}
		rules = (struct reap_rules){.own_pod = "reaper", .stuck_installers = true};
		expect_number(row->metadata, !reap_protection(&rules, pod), !row->why || row->lifted_by);
	}
}

static struct pod *installer(const char *metadata, const char *node, const char *status)
{
	AUTO_FREE char *labelled = xformat("labels: {app: installer}, %s", metadata);
	AUTO_FREE char *spec = xformat(NO_RESTART ", nodeName: %s", node);

	return pod_from((struct pod_text){labelled, spec, status});
}

TEST(stuck_installers)
{
	static const struct {
		bool stuck;
		const char *status; /* of installer-9-retry-2-a */
		const char *other, *its_node;
	} rows[] = {
	        {true, "phase: Pending", "name: installer-10-a", "a"},
	        {true, "phase: Pending", "name: installer-9-retry-10-a", "a"},
	        {true, "phase: Failed, reason: NodeShutdown", "name: installer-10-a", "a"},
	        {false, "phase: Succeeded", "name: installer-10-a", "a"},
	        {false, "phase: Running, " MAIN(RUNS), "name: installer-10-a", "a"},
	        {false, "phase: Failed, " MAIN(RUNS), "name: installer-10-a", "a"},
	        {false, "phase: Pending", "name: installer-9-a", "a"},
	        {false, "phase: Pending", "name: installer-8-retry-10-a", "a"},
	        {false, "phase: Pending", "name: installer-manual", "a"},
	        {false, "phase: Pending", "name: installer-10-b", "b"},
	        {false, "phase: Pending", "name: installer-10-a, namespace: other", "a"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		struct pod *both[] = {installer("name: installer-9-retry-2-a", "a", row->status),
		                      installer(row->other, row->its_node, "phase: Pending")};
		AUTO(buffer_clear) struct buffer reason = {0};
		AUTO_FREE char *name = xformat("%s; %s", row->status, row->other);

		expect_number(name, reap_is_stuck_installer(both[0], &(struct pod_set){both, 2}, &reason),
		              row->stuck);
		if (row->stuck)
			expect_part(name, reason.data, both[1]->name);
		ARRAY_FOREACH (pod, ROWS(both))
			pod_free(pod);
	}
}

TEST(misspelt_states)
{
	static const struct {
		const char *typed;
		const char *warning; /* NULL for none */
	} rows[] = {
	        {"CrashLoopBackoff", "did you mean CrashLoopBackOff?"},
	        {"crashloopbackoff", "did you mean CrashLoopBackOff?"},
	        {"failed", "did you mean Failed?"},
	        {"OOMKiled", "did you mean OOMKilled?"},
	        {"Terminating", "being deleted already"},
	        {"notready", "--condition=Ready=False"},
	        {"Unschedulable", "--condition=PodScheduled=False"},
	        {"Init:Error", "--state=Error --include-init-containers"},
	        {"Init:0/2", "did you mean PodInitializing?"},
	        {"ExitCode:3", "--exit-code=3"},
	        {"SomeReasonOfOurOwn", "may match no pod"},
	        {"Failed", NULL},
	        {"OutOfnvidia.com/gpu", NULL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer warning = {0};

		expect_number(row->typed, reap_doubts_state(row->typed, &warning), row->warning != NULL);
		if (row->warning)
			expect_part(row->typed, warning.data, row->warning);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(filters),
	        cmocka_unit_test(real_crash_loop_is_running_and_not_failed),
	        cmocka_unit_test(protections),
	        cmocka_unit_test(stuck_installers),
	        cmocka_unit_test(misspelt_states),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
