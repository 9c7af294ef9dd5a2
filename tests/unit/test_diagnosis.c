/* Which fault is named as the root cause, which pods are only starting, and how peers' flags differ. */
#include "guard/policy/status/diagnosis.h"
#include "guard/policy/status/peer_flags.h"
#include "guard/policy/status/startup.h"
#include "support.h"

static const struct check port = {.name = "ports", .result = CHECK_FAILED};

#define ILL                                                                                                  \
	{                                                                                                    \
		.is_ill = true                                                                               \
	}
#define STARTING                                                                                             \
	{                                                                                                    \
		.is_starting = true                                                                          \
	}
#define WELL                                                                                                 \
	{                                                                                                    \
		0                                                                                            \
	}

static const struct row {
	const char *name;
	const char *failed[4];
	/* etcd, the API server, the controller manager, the scheduler and one more. */
	struct suspect pods[5];
	struct symptoms more;
	const char *check;
	const char *pod;
} rows[] = {
        {.name = "healthy"},
        {.name = "only warnings", {"certificate-expiry", "etcd-quota", "swap", "cgroup-driver"}},
        {.name = "a full disk stops all", {"kubelet", "runtime", "disk"}, {ILL, ILL}, .check = "disk"},
        {.name = "no runtime, so no kubelet", {"kubelet", "runtime"}, .check = "runtime"},
        {.name = "swap stops the kubelet", {"kubelet", "swap"}, {ILL}, .check = "swap"},
        {.name = "no kubelet", {"kubelet", "certificate-dates"}, {ILL, ILL}, .check = "kubelet"},
        {.name = "no kubelet, for its certificate",
         {"kubelet", "certificate-dates"},
         {ILL},
         {.kubelet_certificate_has_expired = true},
         .check = "certificate-dates"},
        {.name = "a wrong clock", {"certificate-dates", "clock"}, .check = "clock"},
        {.name = "the cgroup driver kills pods", {"cgroup-driver"}, {ILL}, .check = "cgroup-driver"},
        {.name = "expired",
         {"certificate-dates", "api-admin"},
         {WELL, WELL, ILL, ILL},
         .check = "certificate-dates"},
        {.name = "a new address",
         {"node-address"},
         {{.is_ill = true, .fault = &port}},
         .check = "node-address"},
        {.name = "the first pod that fails", {"api-admin"}, {WELL, ILL, ILL, ILL}, .pod = "kube-apiserver"},
        {.name = "a port",
         {0},
         {WELL, {.is_ill = true, .fault = &port}},
         .check = "ports",
         .pod = "kube-apiserver"},
        {.name = "a fault that waits for the next start",
         {0},
         {{.fault = &port}, ILL},
         .pod = "kube-apiserver"},
        {.name = "a fault of a server that refuses",
         {"api-secrets"},
         {WELL, {.fault = &port}},
         .check = "ports",
         .pod = "kube-apiserver"},
        {.name = "an alarm fails the probe", {"etcd-alarms"}, {ILL, ILL}, .check = "etcd-alarms"},
        {.name = "our member is down", {"etcd-quorum"}, {ILL, ILL}, .pod = "etcd"},
        {.name = "the others are down",
         {"etcd-quorum", "etcd-peers"},
         {ILL, ILL},
         {.quorum_is_lost_elsewhere = true},
         .check = "etcd-quorum"},
        {.name = "an external etcd", {"etcd-quorum"}, {WELL, ILL}, .check = "etcd-quorum"},
        {.name = "a dead peer", {"etcd-peers"}, .check = "etcd-peers"},
        {.name = "a peer in its turn", {"etcd-peers"}, .more = {.peer_is_restarting = true}},
        {.name = "a lost address",
         {"kubeconfig-address"},
         {WELL, WELL, ILL, ILL, ILL},
         .check = "kubeconfig-address"},
        {.name = "a restart", {0}, {WELL, STARTING, ILL, ILL}},
        {.name = "a start hides no other pod", {0}, {WELL, WELL, STARTING, ILL}, .pod = "kube-scheduler"},
        {.name = "renewed", {"stale-pods"}, {WELL, WELL, {.is_stale = true}}, .check = "stale-pods"},
        {.name = "renewed, and down",
         {"stale-pods"},
         {WELL, {.is_ill = true, .is_stale = true}},
         .check = "stale-pods",
         .pod = "kube-apiserver"},
        {.name = "another pod is down",
         {"stale-pods", "kubeconfigs"},
         {{.is_stale = true}, WELL, WELL, ILL},
         .pod = "kube-scheduler"},
};

TEST(each_mix_of_faults)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(checks_clear) struct checks checks = {0};
		struct symptoms symptoms = row->more;
		struct suspect pods[LENGTH_OF(row->pods)];

		for (size_t i = 0; i < LENGTH_OF(pods); i++) {
			pods[i] = row->pods[i];
			pods[i].program = (enum program)((i + 1) % LENGTH_OF(pods));
		}
		ARRAY_FOREACH (name, ROWS(row->failed))
			if (*name)
				checks_add(&checks, *name, CHECK_FAILED, "it has failed");
		symptoms.checks = &checks;
		symptoms.pods = pods;
		symptoms.pod_count = LENGTH_OF(pods);

		const struct diagnosis found = diagnose(&symptoms);
		expect_text(row->name, found.check ? found.check->name : "none", text_or(row->check, "none"));
		expect_text(row->name, found.pod ? program_info(found.pod->program)->name : "none",
		            text_or(row->pod, "none"));
	}
}

#define NOW MINUTES(1000)
#define AGO(seconds) (NOW - SECONDS(seconds))

TEST(starting_or_ill)
{
	static const struct {
		const char *name;
		/* Of the latest run. It has ended if the second is set. */
		msec_t started, finished;
		struct upheavals upheavals;
		bool is_starting;
	} cases[] = {
	        {.name = "just started", AGO(5), .is_starting = true},
	        {.name = "unready for long", AGO(600)},
	        {.name = "its etcd has just started", AGO(600), 0, {.dependency_started = AGO(10)}, true},
	        {.name = "a boot", AGO(600), 0, {.kubelet_started = AGO(10)}, true},
	        {.name = "crashed", AGO(6), AGO(5), {.manifest_written = AGO(20)}},
	        {.name = "lost its lease", AGO(600), AGO(30), {.dependency_started = AGO(5)}, true},
	        {.name = "refused its flags meanwhile", AGO(31), AGO(30), {.dependency_started = AGO(5)}},
	        {.name = "crashed with its server back", AGO(25), AGO(5), {.dependency_started = AGO(60)}},
	        {.name = "the clock was set back", AGO(-3600)},
	};

	ARRAY_FOREACH (row, ROWS(cases)) {
		const struct runtime_container container = {.started_at = row->started,
		                                            .finished_at = row->finished};
		const struct pod_run run = {.word = row->finished ? "exited" : "unready",
		                            .sandbox =
		                                    &(struct sandbox){.ready = true, .created_at = AGO(900)},
		                            .is_current = true,
		                            .container = &container};

		expect_number(row->name, startup_is_under_way(&run, &row->upheavals, NOW), row->is_starting);
	}

	const struct pod_run absent = {.word = "absent"};
	assert_false(startup_is_under_way(&absent, &(struct upheavals){.manifest_written = AGO(5)}, NOW));
	assert_true(startup_is_under_way(
	        &absent, &(struct upheavals){.manifest_written = AGO(5), .kubelet_started = AGO(900)}, NOW));
}

TEST(few_restarts_in_an_old_sandbox_show_that_it_has_worked)
{
	struct runtime_container container = {.attempt = 3};
	const struct pod_run run = {.sandbox = &(struct sandbox){.created_at = NOW - MINUTES(300)},
	                            .is_current = true,
	                            .container = &container};

	assert_true(startup_is_long_past(&run, NOW));
	container.attempt = 55;
	assert_false(startup_is_long_past(&run, NOW));
}

static void add_peer(struct flag_differences *differences, const char *ours, const char *theirs,
                     const char *node)
{
	struct manifest manifests[2] = {0};
	struct component components[2];
	const char *flags[] = {ours, theirs};

	for (size_t i = 0; i < 2; i++) {
		AUTO(buffer_clear) struct buffer text = {0};

		buffer_printf(
		        &text,
		        "apiVersion: v1\nkind: Pod\nmetadata: {name: etcd}\nspec: {containers: [{name: etcd, command: [etcd, %s]}]}",
		        flags[i]);
		assert_int_equal(manifest_parse(&text, &manifests[i], &(struct error){0}), 0);
		components[i] = component_of(&manifests[i]);
	}
	flag_differences_add(differences, &components[0], "cp1", &components[1], node);
	for (size_t i = 0; i < 2; i++) {
		component_clear(&components[i]);
		manifest_clear(&manifests[i]);
	}
}

TEST(peers_differ_but_for_addresses_and_names)
{
	AUTO(flag_differences_clear) struct flag_differences differences = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	const char *ours =
	        "--name=cp1, --listen-peer-urls=a, --cert-file=/cp1.pem, --snapshot-count=5, --x=1";

	add_peer(&differences, ours, "--x=1, --name=b, --listen-peer-urls=b, --cert-file=/cp2.pem, --y=2",
	         "cp2");
	add_peer(&differences, ours, "--cert-file=/cp3.pem, --x=3", "cp3");
	ARRAY_FOREACH (each, differences.list)
		buffer_printf(&text, "%s %s %s %s; ", each->flag, text_or(each->ours, "-"),
		              text_or(each->theirs, "-"), each->nodes);
	assert_string_equal(buffer_text(&text), "--snapshot-count 5 - cp2, cp3; --y - 2 cp2; --x 1 3 cp3; ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_mix_of_faults),
	        cmocka_unit_test(starting_or_ill),
	        cmocka_unit_test(few_restarts_in_an_old_sandbox_show_that_it_has_worked),
	        cmocka_unit_test(peers_differ_but_for_addresses_and_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
