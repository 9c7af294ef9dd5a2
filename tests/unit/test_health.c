#include "support.h"

#include "guard/policy/pods/health_report.h"

#define ANNOTATED(more) "annotations: {argocd.argoproj.io/ignore-restart-policy: 'true', " more "}"
#define ARGO_HOOK "argocd.argoproj.io/hook: "
#define HELM_HOOK "helm.sh/hook: "
#define RUNNING "phase: Running, "
#define PENDING "phase: Pending, "
#define AFTER_CRASH "state: {running: {}}, lastState: {terminated: {exitCode: 137}}"
#define CRASHED_BEFORE(ready) "containerStatuses: [{name: main, ready: " #ready ", " AFTER_CRASH "}]"
#define SIDECAR "initContainers: [{name: proxy, restartPolicy: Always}]"
#define PROXY(members) "initContainerStatuses: [{name: proxy, " members "}], "
#define INIT_RETRYING(state)                                                                                 \
	"initContainerStatuses: [{name: init, state: {" state "}, lastState: {" EXITED(3) "}}]"
#define GATED "readinessGates: [{conditionType: lb}]"
#define CONDITIONS(list) "conditions: [" list "], "
#define IS_READY "{type: Ready, status: 'True'}"
#define NOT_READY "{type: Ready, status: 'False'}"
#define AWAITS_GATE "{type: Ready, status: 'False', reason: ReadinessGatesNotReady}"
#define START "2030-01-01T00:00:00Z"

static void expect_health(const char *row, const struct pod *pod, const char *health, const char *why)
{
	AUTO(buffer_clear) struct buffer reason = {0};

	expect_text(row, health_name(health_judge(pod, &reason)), health);
	expect_part(row, reason.data, why);
}

TEST(pods_of_a_real_kubelet)
{
	static const struct {
		const char *sample, *health, *reason;
	} rows[] = {
	        {"static-mirror", "Healthy", ""},
	        {"succeeded", "Healthy", "Succeeded"},
	        {"running", "Progressing", ""},
	        {"pending-no-kubelet", "Progressing", "Pending"},
	        {"nodeshutdown", "Degraded", "NodeShutdown"},
	        {"crashloopbackoff", "Degraded", "CrashLoopBackOff"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_sample(row->sample);

		expect_health(row->sample, pod, row->health, row->reason);
	}
}

static bool passes(struct health_rules rules, const struct pod *pod, msec_t now)
{
	AUTO(health_report_clear) struct health_report verdicts = {.rules = rules};

	health_report_add(&verdicts, pod, now);
	return health_report_passes(&verdicts);
}

TEST(verdicts_and_the_gate)
{
	static const struct {
		const char *health, *reason;
		bool passes;
		const char *metadata, *spec, *status;
	} rows[] = {
	        {"Progressing", "deleted", true, "deletionTimestamp: " START, "", "phase: Failed"},
	        {"Healthy", "", true, "", "", "phase: Succeeded"},
	        {"Degraded", "oops", false, "", NO_RESTART,
	         "phase: Failed, " MAIN("terminated: {exitCode: 3, message: oops}")},
	        {"Degraded", "ErrImagePull", false, "", "", PENDING MAIN(WAITS("ErrImagePull"))},
	        {"Degraded", "main", false, "", "", PENDING MAIN(WAITS("CreateContainerConfigError"))},
	        {"Degraded", "InvalidImageName", false, "", "", PENDING MAIN(WAITS("InvalidImageName"))},
	        {"Degraded", "init", false, "", "", PENDING INIT(WAITS("CrashLoopBackOff"))},
	        {"Progressing", "ContainerCreating", true, "", "", PENDING MAIN(WAITS("ContainerCreating"))},
	        {"Progressing", "", true, "", NO_RESTART, PENDING MAIN(WAITS("ImagePullBackOff"))},
	        {"Healthy", "", true, "", "", RUNNING READY},
	        {"Healthy", "", true, "", "", RUNNING READY ", " DEBUGGER(WAITS("ErrImagePull"))},
	        {"Healthy", "", true, "", "initContainers: [{name: init}]",
	         RUNNING READY ", " INIT(EXITED(0))},
	        {"Healthy", "", true, "", "",
	         RUNNING "conditions: [{type: Ready, status: 'True'}], " CRASHED_BEFORE(true)},
	        {"Progressing", "main", false, "", "",
	         RUNNING "conditions: [{type: Ready, status: 'True'}], " MAIN(RUNS)},
	        {"Progressing", "", true, "", "", RUNNING READY_MAIN},
	        {"Degraded", "2", false, "", "", RUNNING MAIN(EXITED(2))},
	        {"Degraded", "main", false, "", "", RUNNING MAIN(EXITED(0))},
	        {"Degraded", "137", false, "", "", RUNNING CRASHED_BEFORE(false)},
	        {"Progressing", "", true, "", NO_RESTART, RUNNING READY},
	        {"Progressing", "", true, "", NO_RESTART, RUNNING MAIN(EXITED(0))},
	        {"Progressing", "", false, "", NO_RESTART, RUNNING MAIN(EXITED(1))},
	        {"Progressing", "", false, "", "restartPolicy: OnFailure",
	         RUNNING MAIN(WAITS("CrashLoopBackOff"))},
	        {"Unknown", "", false, "", "", "phase: Unknown"},
	        {"Unknown", "", false, "", "", ""},
	        /* Sidecars. */
	        {"Healthy", "", true, "", SIDECAR, RUNNING PROXY("ready: true, " AFTER_CRASH) READY},
	        {"Degraded", "sidecar container proxy exited with 1", false, "", SIDECAR,
	         RUNNING PROXY("state: {" EXITED(1) "}") READY},
	        {"Degraded", "proxy exited with 0", false, "", SIDECAR,
	         RUNNING PROXY("state: {" EXITED(0) "}") READY},
	        {"Degraded", "proxy is not ready; last time", false, "", SIDECAR,
	         RUNNING PROXY(AFTER_CRASH) READY},
	        {"Progressing", "proxy is not ready", false, "", SIDECAR,
	         RUNNING PROXY("state: {" RUNS "}") READY},
	        {"Progressing", "proxy", true, "", SIDECAR, PENDING PROXY("state: {" RUNS "}")},
	        {"Degraded", "proxy", false, "", SIDECAR, PENDING PROXY(AFTER_CRASH)},
	        {"Progressing", "proxy", false, "", NO_RESTART ", " SIDECAR,
	         RUNNING PROXY("state: {" EXITED(1) "}") READY},
	        {"Progressing", "finished", true, "", NO_RESTART ", " SIDECAR,
	         RUNNING PROXY("state: {" EXITED(143) "}") MAIN(EXITED(0))},
	        {"Degraded", "main exited with 2", false, "", NO_RESTART ", " SIDECAR,
	         "phase: Failed, " PROXY("state: {" EXITED(143) "}") MAIN(EXITED(2))},
	        /* An init container's crash loop, at each point of it. */
	        {"Degraded", "init container init exited with 1", false, "", "", PENDING INIT(EXITED(1))},
	        {"Degraded", "exited with 3", false, "", "", PENDING INIT_RETRYING(RUNS)},
	        {"Degraded", "init container", false, "", "",
	         RUNNING INIT(EXITED(1)) ", " MAIN(WAITS("PodInitializing"))},
	        {"Progressing", "init container", false, "", "restartPolicy: OnFailure",
	         PENDING INIT(EXITED(1))},
	        {"Progressing", "exited with 3", false, "", "restartPolicy: OnFailure",
	         PENDING INIT_RETRYING(WAITS("CrashLoopBackOff"))},
	        {"Progressing", "init container", true, "", "", PENDING INIT(RUNS)},
	        {"Progressing", "Pending", true, "", "", PENDING INIT_RETRYING(EXITED(0))},
	        {"Healthy", "", true, "", "", RUNNING READY ", " INIT(EXITED(137))},
	        /* A lost node. */
	        {"Progressing", "node far", false, "", "nodeName: far",
	         RUNNING CONDITIONS(NOT_READY) READY_MAIN},
	        {"Progressing", "node far", false, "", "nodeName: far, " NO_RESTART,
	         RUNNING CONDITIONS(NOT_READY) READY_MAIN},
	        {"Progressing", "node far", false, "deletionTimestamp: " START, "nodeName: far",
	         RUNNING CONDITIONS(NOT_READY) READY_MAIN},
	        {"Progressing", "node far", false, "", "nodeName: far", PENDING "reason: NodeLost"},
	        {"Unknown", "node far", false, "", "nodeName: far", "phase: Unknown, reason: NodeLost"},
	        {"Progressing", "deleted", true, "deletionTimestamp: " START, "nodeName: far",
	         RUNNING CONDITIONS(NOT_READY) MAIN(RUNS)},
	        /* Readiness gates. */
	        {"Progressing", "gate lb is not met", false, "", GATED,
	         RUNNING CONDITIONS(NOT_READY) READY_MAIN},
	        {"Progressing", "lb is not met: draining", false, "", GATED,
	         RUNNING CONDITIONS(AWAITS_GATE ", {type: lb, status: 'False', message: draining}")
	                 READY_MAIN},
	        {"Progressing", "(ReadinessGatesNotReady)", false, "", GATED,
	         RUNNING CONDITIONS(AWAITS_GATE ", {type: lb, status: 'True'}") READY_MAIN},
	        {"Healthy", "", true, "", GATED,
	         RUNNING CONDITIONS(IS_READY ", {type: lb, status: 'True'}") READY_MAIN},
	        /* What a Pending pod waits for. */
	        {"Progressing", "(Unschedulable): no cpu", true, "", "",
	         PENDING CONDITIONS(
	                 "{type: PodScheduled, status: 'False', reason: Unschedulable, message: no cpu}")},
	        {"Progressing", "scheduling gates a, b, c and 1 more", true, "",
	         "schedulingGates: [{name: a}, {name: b}, {name: c}, {name: d}]", PENDING},
	        /* Which pods are long-running. */
	        {"Healthy", "", true, ANNOTATED(""), NO_RESTART, RUNNING READY},
	        {"Degraded", "", false, ANNOTATED(""), NO_RESTART, PENDING MAIN(WAITS("ImagePullBackOff"))},
	        {"Progressing", "", true, "annotations: {argocd.argoproj.io/ignore-restart-policy: 'false'}",
	         NO_RESTART, RUNNING READY},
	        {"Progressing", "", true, ANNOTATED(ARGO_HOOK "PreSync"), NO_RESTART, RUNNING READY},
	        {"Healthy", "", true, ANNOTATED(ARGO_HOOK "Skip"), NO_RESTART, RUNNING READY},
	        {"Progressing", "", true, ANNOTATED(HELM_HOOK "test"), NO_RESTART, RUNNING READY},
	        {"Healthy", "", true, ANNOTATED(HELM_HOOK "crd-install"), NO_RESTART, RUNNING READY},
	        {"Healthy", "", true, ANNOTATED(ARGO_HOOK "Skip, " HELM_HOOK "test"), NO_RESTART,
	         RUNNING READY},
	        {"Healthy", "", true, ANNOTATED(ARGO_HOOK "PreSync"), "", RUNNING READY},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free)
		struct pod *pod = pod_from((struct pod_text){row->metadata, row->spec, row->status});
		AUTO_FREE char *name = xformat("%s; %s; %s", row->metadata, row->spec, row->status);

		expect_health(name, pod, row->health, row->reason);
		expect_number(name, passes((struct health_rules){.min_healthy = EVERY_POD}, pod, 0),
		              row->passes);
		expect_number(name,
		              passes((struct health_rules){.min_healthy = EVERY_POD, .strict = true}, pod, 0),
		              streq(row->health, "Healthy"));
	}
}

TEST(long_messages_keep_the_part_with_the_cause_and_whole_characters)
{
	AUTO(buffer_clear) struct buffer message = {0}, of_pod = {0}, of_container = {0};

	buffer_puts(&message, "first");
	for (int i = 0; i < 500; i++)
		buffer_puts(&message, "é");
	buffer_puts(&message, "last!\n");

	describe_cause("Evicted", message.data, &of_pod);
	assert_non_null(after_prefix(of_pod.data, " (Evicted): firsté"));
	assert_true(has_suffix(of_pod.data, "é..."));
	describe_container_cause(&(struct cause){.reason = "Error", .message = message.data}, &of_container);
	assert_non_null(after_prefix(of_container.data, " (Error): ...é"));
	assert_true(has_suffix(of_container.data, "élast!"));
	assert_in_range(of_pod.size, 240, 260);
	assert_in_range(of_container.size, 240, 260);
}

TEST(progress_deadline)
{
	const struct health_rules rules = {.min_healthy = EVERY_POD, .progress_deadline = MINUTES(1)};
	AUTO(pod_free)
	struct pod *slow = pod_from((struct pod_text){"creationTimestamp: " START, "", PENDING});
	AUTO(pod_free)
	struct pod *fine = pod_from((struct pod_text){"creationTimestamp: " START, "", RUNNING READY});
	AUTO(pod_free)
	struct pod *just_deleted = pod_from((struct pod_text){
	        "creationTimestamp: 2020-01-01T00:00:00Z, deletionTimestamp: " START, "", RUNNING READY});

	assert_true(passes(rules, slow, time_of(START) + SECONDS(59)));
	assert_false(passes(rules, slow, time_of(START) + SECONDS(61)));
	assert_true(passes(rules, fine, time_of(START) + SECONDS(61)));
	assert_true(passes(rules, just_deleted, time_of(START)));
}

TEST(selections)
{
	static const char letters[] = "HPFS", *const statuses[] = {RUNNING READY, PENDING, "phase: Failed",
	                                                           "phase: Succeeded"};
	static const struct {
		const char *pods; /* Healthy, Pending, Failed, Succeeded */
		struct health_rules rules;
		bool passes;
	} rows[] = {
	        {"", {.min_healthy = EVERY_POD}, false},
	        {"", {.min_healthy = EVERY_POD, .empty_passes = true}, true},
	        {"", {.min_healthy = 1, .empty_passes = true}, false},
	        {"HPS", {.min_healthy = EVERY_POD}, true},
	        {"HHF", {.min_healthy = EVERY_POD}, false},
	        {"HHF", {.min_healthy = EVERY_POD, .ignore_finished = true}, true},
	        {"SF", {.min_healthy = EVERY_POD, .ignore_finished = true}, false},
	        {"HHF", {.min_healthy = 2}, true},
	        {"HPP", {.min_healthy = 2}, false},
	        {"HS", {.min_healthy = 2, .ignore_finished = true}, false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(health_report_clear) struct health_report verdicts = {.rules = row->rules};

		for (const char *letter = row->pods; *letter; letter++) {
			AUTO(pod_free)
			struct pod *pod = pod_from(
			        (struct pod_text){.status = statuses[strchr(letters, *letter) - letters]});

			health_report_add(&verdicts, pod, 0);
		}
		expect_number(row->pods, health_report_passes(&verdicts), row->passes);
	}
}

static char *describe_health_report(int64_t min_healthy, struct pod *const *pods, size_t count)
{
	AUTO(health_report_clear) struct health_report verdicts = {.rules.min_healthy = min_healthy};
	struct buffer text = {0};

	for (size_t i = 0; i < count; i++)
		health_report_add(&verdicts, pods[i], 0);
	health_report_sort(&verdicts);
	for (size_t i = 1; i < count; i++)
		assert_true(verdicts.pods.items[i - 1].health <= verdicts.pods.items[i].health);
	buffer_puts(&text, health_report_passes(&verdicts) ? "passes: " : "fails: ");
	health_report_describe(&verdicts, &text);
	return text.data;
}

TEST(worst_pods_come_first_and_their_order_changes_nothing)
{
	for (unsigned trial = 0, seed = 1; trial < 500; trial++) {
		int64_t min_healthy = (int64_t)random_below(&seed, 4) - 1;
		struct pod *pods[6];

		for (size_t i = 0; i < LENGTH_OF(pods); i++)
			pods[i] = random_pod(&seed, &"abcdef"[i]);
		AUTO_FREE char *before = describe_health_report(min_healthy, pods, LENGTH_OF(pods));
		shuffle(&seed, pods, LENGTH_OF(pods));
		AUTO_FREE char *after = describe_health_report(min_healthy, pods, LENGTH_OF(pods));
		assert_string_equal(before, after);
		ARRAY_FOREACH (pod, ROWS(pods))
			pod_free(pod);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pods_of_a_real_kubelet),
	        cmocka_unit_test(verdicts_and_the_gate),
	        cmocka_unit_test(long_messages_keep_the_part_with_the_cause_and_whole_characters),
	        cmocka_unit_test(progress_deadline),
	        cmocka_unit_test(selections),
	        cmocka_unit_test(worst_pods_come_first_and_their_order_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
