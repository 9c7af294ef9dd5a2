/* What a static pod's containers add up to. */
#include "guard/policy/status/pod_run.h"
#include "support.h"

#define NOW SECONDS(100)
#define UP(container, run)                                                                                   \
	{                                                                                                    \
		.name = (container), .attempt = (run), .state = RUNTIME_STATE_RUNNING,                       \
		.created_at = SECONDS(70)                                                                    \
	}
#define ENDED(container, code)                                                                               \
	{                                                                                                    \
		.name = (container), .state = RUNTIME_STATE_EXITED, .has_status = true, .exit_code = (code), \
		.finished_at = SECONDS(60)                                                                   \
	}

/* The manifest has the containers "main" and "side". The runtime's are the newest first. */
static struct row {
	const char *name;
	struct runtime_container containers[3];
	bool restarts_never;
	enum run_state state;
	const char *text;
} rows[] = {
        {.name = "all run",
         .containers = {UP("main", 0), UP("side", 0), ENDED("init", 0)},
         .state = RUN_RUNNING,
         .text = "container main has run for 30s"},
        {.name = "one crashed",
         .containers = {UP("main", 0), ENDED("side", 2)},
         .state = RUN_EXITED,
         .text = "container side exited with code 2 40s ago"},
        {.name = "a clean exit is trouble too",
         .containers = {ENDED("main", 0), UP("side", 0)},
         .state = RUN_EXITED,
         .text = "container main exited with code 0 40s ago"},
        {.name = "meant to end",
         .containers = {ENDED("main", 0), ENDED("side", 0)},
         .restarts_never = true,
         .state = RUN_FINISHED,
         .text = "container main exited with code 0 40s ago"},
        {.name = "between crashes",
         .containers = {UP("side", 3), UP("main", 0), ENDED("side", 1)},
         .state = RUN_RUNNING,
         .text = "container side has run for 30s, after 3 restarts; the run before exited with code 1 40s ago"},
        {.name = "one missing",
         .containers = {UP("main", 0)},
         .state = RUN_STARTING,
         .text = "the pod was set up 1m40s ago, but container side has not been created"},
        {.name = "init runs",
         .containers = {UP("init", 0)},
         .state = RUN_STARTING,
         .text = "container init has run for 30s"},
        {.name = "init failed",
         .containers = {ENDED("init", 9)},
         .state = RUN_EXITED,
         .text = "container init exited with code 9 40s ago"},
        {.name = "lost track",
         .containers = {{.name = "main"}, UP("side", 0)},
         .state = RUN_STARTING,
         .text = "container main is in a state that the runtime does not know"},
};

static struct probed_container both[] = {{.name = "main"}, {.name = "side"}};

TEST(each_mix_of_containers)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct pod_probes wanted = {.containers = {.items = both, .count = LENGTH_OF(both)},
		                                  .restarts_always = !row->restarts_never};
		struct sandbox list[] = {
		        {.namespace = "other", .name = "etcd-a"},
		        {.namespace = "ns", .name = "etcd-a", .containers.items = row->containers},
		        {.namespace = "ns", .name = "etcd-a"},
		};
		const struct sandboxes sandboxes = {.seen = true,
		                                    .list = {.items = list, .count = LENGTH_OF(list)}};
		AUTO(buffer_clear) struct buffer text = {0};

		ARRAY_FOREACH (container, ROWS(row->containers))
			if (container->name)
				list[1].containers.count++;

		struct pod_run run = pod_run_judge(&sandboxes, "ns", "etcd-a", &wanted);
		pod_run_describe(&run, NOW, &text);
		expect_number(row->name, run.state, row->state);
		expect_text(row->name, buffer_text(&text), row->text);
	}
}

TEST(not_seen_is_not_absent)
{
	const struct pod_probes wanted = {0};

	assert_int_equal(pod_run_judge(&(struct sandboxes){0}, "ns", "a", &wanted).state, RUN_NOT_SEEN);
	assert_int_equal(pod_run_judge(&(struct sandboxes){.seen = true}, "ns", "a", &wanted).state,
	                 RUN_ABSENT);
	assert_false(run_state_is_trouble(RUN_NOT_SEEN));
	assert_true(run_state_is_trouble(RUN_ABSENT));
}

TEST(only_the_control_plane_has_an_order)
{
	assert_true(tier_needs(tier_of("kube-apiserver"), tier_of("etcd")));
	assert_true(tier_needs(tier_of("openshift-kube-scheduler"), tier_of("kube-apiserver")));
	assert_false(tier_needs(tier_of("etcd"), tier_of("kube-apiserver")));
	assert_false(tier_needs(tier_of("kube-scheduler"), tier_of("kube-controller-manager")));
	assert_false(tier_needs(tier_of("kube-vip"), tier_of("etcd")));
	assert_false(tier_needs(tier_of("etcd"), tier_of(NULL)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_mix_of_containers),
	        cmocka_unit_test(not_seen_is_not_absent),
	        cmocka_unit_test(only_the_control_plane_has_an_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
