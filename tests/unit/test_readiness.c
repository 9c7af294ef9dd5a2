/* The join of the runtime, our probes and the mirror pod. */
#include "support.h"

#include "guard/policy/probing.h"
#include "guard/policy/readiness.h"

/* The manifest that we replace went live at 100 s, and ours at 200 s. Its sandbox was made at 210 s. */
static const struct cutover cutover = {
        .replaced_at = SECONDS(100), .at = SECONDS(200), .mirror_known = true, .replaced_mirror = "old"};

enum mirror {
	UNSEEN,
	NONE,
	OLD_READY,
	NEW_READY,
	NEW_UNREADY,
	NEW_PULLING,
	NEW_PULL_FAILED,
};

static struct pod *mirror_for(enum mirror kind)
{
	static const char *const statuses[] = {
	        [OLD_READY] = "phase: Running, " READY,
	        [NEW_READY] = "phase: Running, " READY,
	        [NEW_UNREADY] = "phase: Running, " MAIN(RUNS),
	        [NEW_PULLING] = "phase: Pending, " MAIN(WAITS("ContainerCreating")),
	        [NEW_PULL_FAILED] = "phase: Pending, " MAIN(WAITS("ImagePullBackOff")),
	};
	bool is_old = kind == OLD_READY;

	if (!statuses[kind])
		return NULL;

	AUTO_FREE char *metadata =
	        xformat("annotations: {kubernetes.io/config.hash: %s, kubernetes.io/config.seen: %s}",
	                is_old ? "old" : "new", timestamp_text(SECONDS(is_old ? 101 : 201)).text);
	return pod_from((struct pod_text){.metadata = metadata, .status = statuses[kind]});
}

enum runtime {
	NOT_SEEN,
	NO_SANDBOX,
	ONLY_OLD,
	BOTH_RUN,
	OLD_RUNS_NEW_CRASHED,
	NO_CONTAINER,
	NEW_RUNS,
	NEW_CRASHED,
	NEW_EXITED_WITH_0,
};

struct row {
	const char *name;
	enum runtime runtime;
	enum mirror mirror;
	enum probe_state probes;
	enum pod_state state;
	const char *reason;
	bool hopeless;
	/* Seconds since the sandbox was made. */
	int waited;
	const char *absent_image;
	bool never_pulled;
	int failed_probes;
};

static void expect_row(const struct row *row)
{
	struct runtime_container old_run = {.id = "old", .name = "main", .state = RUNTIME_STATE_RUNNING};
	struct runtime_container new_run = {
	        .id = "new", .name = "main", .state = RUNTIME_STATE_RUNNING, .has_status = true};
	struct sandbox both[] = {
	        {.id = "new",
	         .ready = true,
	         .config_hash = "new",
	         .config_seen = SECONDS(201),
	         .created_at = SECONDS(210),
	         .containers = {&new_run, row->runtime != NO_CONTAINER}},
	        {.id = "old",
	         .ready = true,
	         .config_hash = "old",
	         .config_seen = SECONDS(101),
	         .created_at = SECONDS(110),
	         .containers = {&old_run, 1}},
	};
	struct sandboxes sandboxes = {.seen = row->runtime != NOT_SEEN,
	                              .list = {both, row->runtime > NO_SANDBOX}};

	if (row->runtime == ONLY_OLD)
		sandboxes.list.items = &both[1];
	if (row->runtime == BOTH_RUN || row->runtime == OLD_RUNS_NEW_CRASHED)
		sandboxes.list.count = 2;
	if (row->runtime == OLD_RUNS_NEW_CRASHED || row->runtime >= NEW_CRASHED) {
		new_run.state = RUNTIME_STATE_EXITED;
		new_run.exit_code = row->runtime == NEW_EXITED_WITH_0 ? 0 : 3;
	}

	AUTO(pod_free) struct pod *mirror = mirror_for(row->mirror);
	const struct static_pod_evidence evidence = {
	        .spec = &(struct pod_probes){.containers = {&(struct probed_container){.name = "main"}, 1},
	                                     .restarts_always = true},
	        .cutover = cutover,
	        .mirror_seen = row->mirror != UNSEEN,
	        .mirror = mirror,
	        .sandboxes = &sandboxes,
	        .probes = &(struct container_probes){.container_id = "new",
	                                             .state = row->probes,
	                                             .failures_in_a_row = row->failed_probes},
	        .absent_image = row->absent_image,
	        .absent_image_is_never_pulled = row->never_pulled,
	};
	const struct readiness readiness = readiness_judge(&evidence, SECONDS(210 + row->waited));

	expect_number(row->name, readiness.state, row->state);
	expect_part(row->name, readiness.reason, row->reason);
	expect_number(row->name, readiness.hopeless, row->hopeless);
	expect_number(row->name, readiness.from_node, row->runtime != NOT_SEEN);
}

TEST(what_the_evidence_adds_up_to)
{
	static const struct row rows[] = {
	        {"nothing", NOT_SEEN, UNSEEN, PROBES_PASSING, POD_UNSEEN, "cannot be seen",
	         .hopeless = false},
	        {"only the old mirror pod", NOT_SEEN, OLD_READY, PROBES_PASSING, POD_NOT_STARTED, "old one",
	         .hopeless = false},
	        {"only the new mirror pod", NOT_SEEN, NEW_READY, PROBES_FAILING, POD_WELL, "ready",
	         .hopeless = false},
	        {"a mirror pod with no sandbox", NO_SANDBOX, NEW_READY, PROBES_PASSING, POD_NOT_STARTED,
	         "not started", .hopeless = false},
	        {"the old pod is stopping", ONLY_OLD, OLD_READY, PROBES_PASSING, POD_NOT_STARTED, "old pod",
	         .hopeless = false},
	        {"the old pod may have answered", BOTH_RUN, NEW_READY, PROBES_PASSING, POD_NOT_STARTED,
	         "old pod", .hopeless = false},
	        {"the old pod may hold the port", OLD_RUNS_NEW_CRASHED, UNSEEN, PROBES_FAILING,
	         POD_NOT_STARTED, "old pod", .hopeless = false},
	        {"no API server", NEW_RUNS, UNSEEN, PROBES_PASSING, POD_WELL, "ready", .hopeless = false},
	        {"admission refused the mirror pod", NEW_RUNS, NONE, PROBES_PASSING, POD_WELL, "ready",
	         .hopeless = false},
	        {"the mirror pod lags", NEW_RUNS, OLD_READY, PROBES_PASSING, POD_WELL, "ready",
	         .hopeless = false},
	        {"the kubelet has yet to agree", NEW_RUNS, NEW_UNREADY, PROBES_PASSING, POD_DOUBTFUL,
	         "kubelet", .hopeless = false},
	        {"one probe failed", NEW_RUNS, NEW_READY, PROBES_WAVERING, POD_DOUBTFUL, "probe",
	         .hopeless = false},
	        {"the probe fails", NEW_RUNS, UNSEEN, PROBES_FAILING, POD_UNREADY, "not ready",
	         .failed_probes = 1},
	        {"the probe has not run", NEW_RUNS, NEW_READY, PROBES_FAILING, POD_UNSEEN, "has yet to pass",
	         .failed_probes = 0},
	        {"the probe fails only for us", NEW_RUNS, NEW_READY, PROBES_FAILING, POD_UNSEEN,
	         "fails for us", .failed_probes = 1},
	        {"an exec probe, unseen", NEW_RUNS, UNSEEN, PROBES_UNKNOWN, POD_UNSEEN, "cannot run",
	         .hopeless = false},
	        {"an exec probe that fails", NEW_RUNS, NEW_UNREADY, PROBES_UNKNOWN, POD_UNREADY, "not ready",
	         .hopeless = false},
	        {"an exec probe that passes", NEW_RUNS, NEW_READY, PROBES_UNKNOWN, POD_WELL, "ready",
	         .hopeless = false},
	        {"a crash behind a frozen mirror pod", NEW_CRASHED, NEW_READY, PROBES_PASSING, POD_FAILING,
	         "exited with 3", .hopeless = false},
	        {"a server that exits with 0", NEW_EXITED_WITH_0, UNSEEN, PROBES_PASSING, POD_FAILING,
	         "exited with 0", .hopeless = false},
	        {"about to be created", NO_CONTAINER, UNSEEN, PROBES_FAILING, POD_NOT_STARTED, "not started",
	         .waited = 44},
	        {"never created", NO_CONTAINER, UNSEEN, PROBES_FAILING, POD_FAILING, "could not be created",
	         true, .waited = 45},
	        {"never pulled", NO_CONTAINER, UNSEEN, PROBES_FAILING, POD_FAILING, "etcd:9", true, 0,
	         "etcd:9", .never_pulled = true},
	        {"perhaps being pulled", NO_CONTAINER, UNSEEN, PROBES_FAILING, POD_NOT_STARTED, "not started",
	         false, 44, .absent_image = "etcd:9"},
	        {"not pulled in time", NO_CONTAINER, UNSEEN, PROBES_FAILING, POD_FAILING, "etcd:9", true, 45,
	         .absent_image = "etcd:9"},
	        {"a slow pull", NO_CONTAINER, NEW_PULLING, PROBES_FAILING, POD_NOT_STARTED, "not started",
	         false, 200, .absent_image = "etcd:9"},
	        {"one pull failed", NO_CONTAINER, NEW_PULL_FAILED, PROBES_FAILING, POD_FAILING,
	         "ImagePullBackOff", .waited = 14},
	        {"pulls keep failing", NO_CONTAINER, NEW_PULL_FAILED, PROBES_FAILING, POD_FAILING,
	         "ImagePullBackOff", true, .waited = 15},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		expect_row(row);
}

TEST(probes_count_as_in_the_kubelet)
{
	const struct probed_container container = {
	        .startup = {.kind = PROBE_TCP, .failure_threshold = 24, .success_threshold = 1},
	        .readiness = {.kind = PROBE_HTTP, .failure_threshold = 2, .success_threshold = 2},
	        .liveness = {.kind = PROBE_GRPC, .failure_threshold = 8, .success_threshold = 1},
	};
	static const struct {
		const char *name;
		enum probe_kind kind;
		enum probe_outcome outcome;
		enum probe_state state;
	} steps[] = {
	        {"starting", PROBE_TCP, PROBE_FAILED, PROBES_FAILING},
	        {"started", PROBE_TCP, PROBE_PASSED, PROBES_FAILING},
	        {"one pass of two", PROBE_HTTP, PROBE_PASSED, PROBES_FAILING},
	        {"two passes", PROBE_HTTP, PROBE_PASSED, PROBES_PASSING},
	        {"cut short", PROBE_HTTP, PROBE_NOT_RUN, PROBES_PASSING},
	        {"one failure of two", PROBE_HTTP, PROBE_FAILED, PROBES_WAVERING},
	        {"back again", PROBE_HTTP, PROBE_PASSED, PROBES_PASSING},
	        {"the count began anew", PROBE_HTTP, PROBE_FAILED, PROBES_WAVERING},
	        {"two failures", PROBE_HTTP, PROBE_FAILED, PROBES_FAILING},
	        {"out of our reach", PROBE_HTTP, PROBE_CANNOT_RUN, PROBES_UNKNOWN},
	};
	struct container_probes probes = {0};

	ARRAY_FOREACH (step, ROWS(steps)) {
		const struct probe *probe = probing_next(&container, &probes);

		expect_number(step->name, probe->kind, step->kind);
		probing_note(&container, probe, &(struct probe_result){.outcome = step->outcome}, &probes);
		expect_number(step->name, probes.state, step->state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_the_evidence_adds_up_to),
	        cmocka_unit_test(probes_count_as_in_the_kubelet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
