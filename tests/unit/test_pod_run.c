/* What a static pod's containers add up to. */
#include "guard/policy/status/pod_run.h"
#include "support.h"

#define NOW SECONDS(100)
#define UP(container, run)                                                                                   \
	{                                                                                                    \
		.id = (container), .name = (container), .attempt = (run), .state = RUNTIME_STATE_RUNNING,    \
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
	const char *word;
	enum pod_state state;
	const char *text;
} rows[] = {
        {.name = "all run",
         .containers = {UP("main", 0), UP("side", 0), ENDED("init", 0)},
         .word = "running",
         .state = POD_WELL,
         .text = "container main has run for 30s"},
        {.name = "one crashed",
         .containers = {UP("main", 0), ENDED("side", 2)},
         .word = "exited",
         .state = POD_FAILING,
         .text = "container side exited with code 2 40s ago"},
        {.name = "a clean exit is trouble too",
         .containers = {ENDED("main", 0), UP("side", 0)},
         .word = "exited",
         .state = POD_FAILING,
         .text = "container main exited with code 0 40s ago"},
        {.name = "meant to end",
         .containers = {ENDED("main", 0), ENDED("side", 0)},
         .restarts_never = true,
         .word = "finished",
         .state = POD_WELL,
         .text = "container main exited with code 0 40s ago"},
        {.name = "between crashes",
         .containers = {UP("side", 3), UP("main", 0), ENDED("side", 1)},
         .word = "running",
         .state = POD_WELL,
         .text = "container side has run for 30s, after 3 restarts; the run before exited with code 1 40s ago"},
        {.name = "one missing",
         .containers = {UP("main", 0)},
         .word = "starting",
         .state = POD_NOT_STARTED,
         .text = "the pod was set up 1m40s ago, but container side has not been created"},
        {.name = "init runs",
         .containers = {UP("init", 0)},
         .word = "starting",
         .state = POD_NOT_STARTED,
         .text = "container init has run for 30s"},
        {.name = "init failed",
         .containers = {ENDED("init", 9)},
         .word = "exited",
         .state = POD_FAILING,
         .text = "container init exited with code 9 40s ago"},
        {.name = "lost track",
         .containers = {{.name = "main"}, UP("side", 0)},
         .word = "starting",
         .state = POD_NOT_STARTED,
         .text = "container main is in a state that the runtime does not know"},
};

static struct probed_container both[] = {{.name = "main"}, {.name = "side"}};

static const struct pod_probes always = {.containers = {.items = both, .count = 2}, .restarts_always = true};

TEST(each_mix_of_containers)
{
	const struct container_probes probes[] = {{.container_id = "main", .state = PROBES_PASSING},
	                                          {.container_id = "side", .state = PROBES_PASSING}};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct pod_probes spec = {.containers = always.containers,
		                                .restarts_always = !row->restarts_never};
		struct sandbox list[] = {
		        {.id = "new", .ready = !row->restarts_never, .containers.items = row->containers},
		        {.id = "old"},
		};
		const struct sandboxes sandboxes = {.seen = true,
		                                    .list = {.items = list, .count = LENGTH_OF(list)}};
		const struct static_pod_evidence evidence = {
		        .spec = &spec, .sandboxes = &sandboxes, .probes = probes};
		AUTO(buffer_clear) struct buffer text = {0};

		ARRAY_FOREACH (container, ROWS(row->containers))
			if (container->name)
				list[0].containers.count++;

		struct pod_run run = pod_run_of(&evidence, SECONDS(10));
		pod_run_describe(&run, NOW, &text);
		expect_number(row->name, run.state, row->state);
		expect_text(row->name, run.word, row->word);
		expect_text(row->name, buffer_text(&text), row->text);
	}
}

TEST(well_only_on_evidence)
{
	enum source {
		UNSEEN,
		NONE,
		GOOD,
		BAD
	};
	static const struct {
		const char *name;
		enum source runtime, mirror;
		enum pod_state state;
		const char *word;
	} cases[] = {
	        {"nothing seen", UNSEEN, UNSEEN, POD_UNSEEN, NULL},
	        {"by the mirror pod", UNSEEN, GOOD, POD_WELL, NULL},
	        {"no mirror pod", UNSEEN, NONE, POD_NOT_STARTED, NULL},
	        {"by the runtime", GOOD, UNSEEN, POD_WELL, "running"},
	        {"mirror pod refused", GOOD, NONE, POD_WELL, "running"},
	        {"runs, but is not ready", GOOD, BAD, POD_DOUBTFUL, "running"},
	        {"frozen mirror pod", BAD, GOOD, POD_UNREADY, "unready"},
	        {"nothing runs", NONE, GOOD, POD_NOT_STARTED, "absent"},
	};
	struct runtime_container containers[] = {UP("main", 0), UP("side", 0)};
	struct sandbox sandbox = {.id = "a", .ready = true, .containers = {.items = containers, .count = 2}};
	AUTO(pod_free) struct pod *ready = pod_from((struct pod_text){.status = "phase: Running, " READY});
	AUTO(pod_free)
	struct pod *unready = pod_from((struct pod_text){.status = "phase: Running, " MAIN(RUNS)});
	const struct pod *mirrors[] = {[GOOD] = ready, [BAD] = unready};

	ARRAY_FOREACH (row, ROWS(cases)) {
		const struct container_probes probes[] = {
		        {.container_id = "main", .state = PROBES_PASSING},
		        {.container_id = "side",
		         .state = row->runtime == BAD ? PROBES_FAILING : PROBES_PASSING}};
		struct sandboxes sandboxes = {.seen = row->runtime != UNSEEN};
		const struct static_pod_evidence evidence = {.spec = &always,
		                                             .sandboxes = &sandboxes,
		                                             .probes = probes,
		                                             .mirror_seen = row->mirror != UNSEEN,
		                                             .mirror = mirrors[row->mirror]};

		if (row->runtime >= GOOD)
			sandboxes.list = (typeof(sandboxes.list)){.items = &sandbox, .count = 1};

		struct pod_run run = pod_run_of(&evidence, NOW);
		expect_number(row->name, run.state, row->state);
		expect_text(row->name, text_or(run.word, "none"), text_or(row->word, "none"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_mix_of_containers),
	        cmocka_unit_test(well_only_on_evidence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
