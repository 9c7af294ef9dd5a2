/* Which peers count against a restart, and whether our own pod is down already. */
#include "support.h"

#include "guard/policy/change/disruption.h"
#include "guard/policy/change/peers.h"

static const char *status_for(char letter)
{
	switch (letter) {
	case 'H':
		return "phase: Running, " READY;
	case 'U':
		return "phase: Running, " MAIN(RUNS);
	case 'C':
		return "phase: Running, " MAIN(WAITS("CrashLoopBackOff"));
	default:
		return "phase: Failed";
	}
}

/* Healthy, Unready, Crashing, Failed, or '-' for none. */
static struct pod *pod_on(const char *node, char letter)
{
	AUTO_FREE char *metadata = xformat("name: etcd-%s", node);
	AUTO_FREE char *spec = xformat("nodeName: %s", node);

	if (letter == '-')
		return NULL;
	return pod_from((struct pod_text){metadata, spec, status_for(letter)});
}

static void read_manifest(struct manifest *manifest)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct error err = {0};

	buffer_puts(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: etcd, namespace: ns, labels: {component: etcd}}");
	assert_int_equal(manifest_parse(&text, manifest, &err), 0);
}

TEST(peers_and_their_nodes)
{
	/* A letter for each of the nodes a, b and c. We are a. Nodes: Control plane, Lost, Worker, or '-' for
	 * none. */
	static const struct {
		const char *name, *nodes, *pods;
		int64_t min_healthy;
		const char *fault;
		bool is_pair;
	} rows[] = {
	        {"all well", "CCC", "HHH", .min_healthy = EVERY_POD},
	        {"our own is down", "LCC", "CHH", .min_healthy = EVERY_POD},
	        {"alone", "C--", "H--", .min_healthy = EVERY_POD},
	        {"a pair", "CC-", "HH-", .min_healthy = EVERY_POD, .is_pair = true},
	        {"unready", "CCC", "HHU", .min_healthy = EVERY_POD, "etcd-c"},
	        {"frozen", "CCL", "HHH", .min_healthy = EVERY_POD, "its node c is not Ready"},
	        {"its node was deleted", "CC-", "HHH", .min_healthy = EVERY_POD, "its node c does not exist"},
	        {"missing", "CCC", "HH-", .min_healthy = EVERY_POD, "missing from the control-plane node c"},
	        {"finished", "CCC", "HHF", .min_healthy = EVERY_POD, "missing from the control-plane node c"},
	        {"missing, and not needed", "CCC", "HH-", .min_healthy = 1},
	        {"frozen, and needed", "CCL", "HHH", .min_healthy = 2, "2 required"},
	        {"a worker has none", "CCW", "HH-", .min_healthy = EVERY_POD, .is_pair = true},
	        {"a pod of the workers", "WWC", "HH-", .min_healthy = EVERY_POD, .is_pair = true},
	        {"Nodes were not seen", NULL, "HHH", .min_healthy = EVERY_POD},
	};
	AUTO(manifest_clear) struct manifest manifest = {0};

	read_manifest(&manifest);
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(cluster_nodes_clear) struct cluster_nodes nodes = {.seen = row->nodes != NULL};
		AUTO(pod_set_clear) struct pod_set pods = {0};
		AUTO(buffer_clear) struct buffer summary = {0};

		for (int i = 0; i < 3; i++) {
			const char name[] = {"abc"[i], '\0'};
			struct pod *pod = pod_on(name, row->pods[i]);

			if (pod)
				pod_set_put(&pods, &pod);
			if (row->nodes && row->nodes[i] != '-')
				ARRAY_APPEND(nodes.list,
				             (struct cluster_node){.name = xstrdup(name),
				                                   .is_control_plane = row->nodes[i] != 'W',
				                                   .is_lost = row->nodes[i] == 'L'});
		}

		const struct peer_evidence evidence = {
		        .pods = &pods, .nodes = &nodes, .manifest = &manifest, .node = "a"};
		AUTO(health_report_clear)
		struct health_report report = peers_judge(&evidence, row->min_healthy);
		health_report_describe(&report, &summary);
		expect_number(row->name, health_report_passes(&report), !row->fault);
		expect_number(row->name, peers_are_an_etcd_pair(&manifest, &report), row->is_pair);
		if (row->fault)
			expect_part(row->name, summary.data, row->fault);
	}
}

TEST(a_heartbeat_counts_only_if_we_saw_it_come)
{
	struct heartbeats heartbeats = {0};

	assert_false(heartbeats_note(&heartbeats, "b", "1", SECONDS(100)));
	assert_false(heartbeats_note(&heartbeats, "c", "2", SECONDS(102)));
	assert_true(heartbeats_note(&heartbeats, "b", "3", SECONDS(102)));
	assert_true(heartbeats_note(&heartbeats, "b", "3", SECONDS(120)));
	assert_false(heartbeats_note(&heartbeats, "b", "3", SECONDS(121)));
	/* It may have been renewed just after a look that was long ago. */
	assert_false(heartbeats_note(&heartbeats, "c", "4", SECONDS(200)));
}

TEST(whether_etcd_can_spare_our_member)
{
	/* A letter for each member, and ours is the first: Healthy, Sick, or a Learner that is sick. */
	static const struct {
		const char *members;
		size_t expected;
		const char *fault;
		bool can_restart, repair_waits;
	} rows[] = {
	        {"HHH", 3, .can_restart = true},
	        {"SHH", 3, .can_restart = true},
	        {"HHS", 3, .fault = "cost etcd its quorum: etcd needs 2 of its 3 voters",
	         .repair_waits = true},
	        {"HHS", 0, .fault = "c is not healthy", .repair_waits = true},
	        {"SHS", 3, .fault = "c is not healthy"},
	        {"SSS", 3, .fault = "etcd has no quorum"},
	        {"HHHHS", 5, .can_restart = true},
	        {"HHHS", 4, .fault = "d is not healthy", .repair_waits = true},
	        {"HHHL", 4, .can_restart = true},
	        {"LHS", 3, .can_restart = true},
	        {"HHL", 3, .fault = "only 2 voters"},
	        {"HH", 3, .fault = "3 nodes have its pod"},
	        {"H", 3, .fault = "only 1 voter"},
	        {"HH", 2, .can_restart = false},
	        {"H", 1, .can_restart = false},
	};
	static const char *const names[] = {"a", "b", "c", "d", "e"};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {.sight = ETCD_SEEN};
		struct verdict verdict;

		for (size_t i = 0; row->members[i]; i++) {
			bool is_healthy = row->members[i] == 'H';

			ARRAY_APPEND(cluster.members,
			             (struct etcd_member){.name = names[i],
			                                  .is_local = i == 0,
			                                  .is_learner = row->members[i] == 'L',
			                                  .is_caught_up = is_healthy,
			                                  .is_healthy = is_healthy,
			                                  .problem = is_healthy ? NULL : "it is silent"});
		}
		expect_number(row->members, etcd_member_can_restart(&cluster, NULL), row->can_restart);
		peers_judge_etcd_repair(&cluster, &verdict);
		expect_number(row->members, verdict.kind != VERDICT_OK, row->repair_waits);
		peers_judge_etcd(&cluster, row->expected, &verdict);
		expect_number(row->members, verdict.kind, row->fault ? VERDICT_UNHEALTHY : VERDICT_OK);
		if (row->fault)
			expect_part(row->members, verdict.reason, row->fault);
	}
}

TEST(selectors_against_our_own_manifest)
{
	AUTO(manifest_clear) struct manifest manifest = {0};

	assert_false(peers_select_manifest("component=etcd", &manifest));
	read_manifest(&manifest);
	assert_true(peers_select_manifest("component=etcd", &manifest));
	assert_true(peers_select_manifest("component in (etcd, other)", &manifest));
	assert_false(peers_select_manifest("component=etdc", &manifest));
}

TEST(it_takes_evidence_to_call_our_pod_down)
{
	static const struct {
		const char *name;
		struct readiness readiness;
		char mirror;
		enum pod_state service;
		bool mirror_is_old;
	} rows[] = {
	        {"nothing is seen", {.state = POD_UNSEEN}, '-', .service = POD_UNSEEN},
	        {"Ready", {.state = POD_WELL}, 'H', .service = POD_WELL},
	        {"unready", {.state = POD_UNREADY}, 'U', .service = POD_UNREADY},
	        {"crashing", {.state = POD_FAILING}, 'C', .service = POD_FAILING},
	        {"an old pod is Ready",
	         {.state = POD_NOT_STARTED},
	         'H',
	         .service = POD_UNSEEN,
	         .mirror_is_old = true},
	        {"an old pod crashes",
	         {.state = POD_NOT_STARTED},
	         'C',
	         .service = POD_UNREADY,
	         .mirror_is_old = true},
	        {"it crashed behind a frozen mirror pod",
	         {.state = POD_FAILING, .from_node = true},
	         'H',
	         .service = POD_FAILING},
	        {"the runtime does not run it",
	         {.state = POD_NOT_STARTED, .from_node = true},
	         '-',
	         .service = POD_UNREADY},
	        {"it fails its probe",
	         {.state = POD_UNREADY, .from_node = true},
	         '-',
	         .service = POD_UNREADY},
	        {"the old pod still serves",
	         {.state = POD_NOT_STARTED, .from_node = true, .old_pod_runs = true},
	         '-',
	         .service = POD_UNSEEN},
	        {"it serves before the kubelet says so",
	         {.state = POD_DOUBTFUL, .from_node = true},
	         'U',
	         .service = POD_WELL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *mirror = pod_on("a", row->mirror);
		const struct static_pod_evidence evidence = {
		        .mirror = mirror, .revision_label = row->mirror_is_old ? "7" : NULL};

		expect_number(row->name, service_judge(&evidence, &row->readiness, SECONDS(100)),
		              row->service);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(peers_and_their_nodes),
	        cmocka_unit_test(a_heartbeat_counts_only_if_we_saw_it_come),
	        cmocka_unit_test(whether_etcd_can_spare_our_member),
	        cmocka_unit_test(selectors_against_our_own_manifest),
	        cmocka_unit_test(it_takes_evidence_to_call_our_pod_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
