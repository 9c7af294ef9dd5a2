#include "support.h"

#include <inttypes.h>

#include "guard/policy/change/plan.h"
#include "snapshots.h"

static const struct layout layout = {.resource_dir = "/resources", .manifest_dir = "/manifests"};

/* The steps, and after a semicolon the revision that the record says came before the new live one. */
static void describe(const struct plan *plan, struct buffer *out)
{
	static const char *const words[] = {
	        [PLAN_SAVE_MANIFEST] = "save",       [PLAN_WRITE_REVISION] = "write",
	        [PLAN_WRITE_CERTS] = "certs",        [PLAN_RECORD_INTENT] = "intent",
	        [PLAN_START_SECONDARIES] = "start",  [PLAN_MEND_SECONDARIES] = "repair",
	        [PLAN_ACTIVATE] = "activate",        [PLAN_LIST_SIDE_FILES] = "list",
	        [PLAN_WRITE_SIDE_FILES] = "files",   [PLAN_REMOVE_SIDE_FILES] = "removals",
	        [PLAN_SETTLE_SIDE_FILES] = "settle", [PLAN_RECORD_OUTCOME] = "outcome"};
	const struct recorded_revision *entry = record_find(&plan->intent, plan->version.revision);

	ARRAY_FOREACH (step, plan->steps) {
		buffer_separate(out, ", ");
		buffer_puts(out, words[step->kind]);
		if (step->revision > 0)
			buffer_printf(out, " %" PRId64, step->revision);
	}
	if (entry && version_is_set(&entry->previous))
		buffer_printf(out, "; after %" PRId64, entry->previous.revision);
}

struct install_text {
	/* An operator's number, or 0 for a plain manifest. */
	int64_t revision;
	int64_t label;
	/* By default "etcd". */
	const char *pod;
	bool with_extras;
};

/* The plan's description, or else the error's message. */
static char *plan_for(const struct node_text *node, struct plan_request request)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	AUTO(plan_clear) struct plan plan = {0};
	struct buffer out = {0};
	struct error err;

	request.layout = &layout;
	snapshot_from(node, &snapshot);
	if (plan_make(&snapshot, &request, &plan, &err) < 0)
		return xstrdup(err.message);
	describe(&plan, &out);
	return out.data;
}

static char *plan_to_install(const struct node_text *node, const struct install_text *install)
{
	AUTO(bundle_clear) struct bundle bundle = {0};
	struct plan_request request = {
	        .kind = PLAN_INSTALL_MANIFEST, .revision = NO_REVISION, .bundle = &bundle};

	manifest_text_of(text_or(install->pod, "etcd"), install->label, 0, &bundle.main_text);
	assert_int_equal(manifest_parse(&bundle.main_text, &bundle.main, &(struct error){0}), 0);
	if (install->revision > 0) {
		request.kind = PLAN_INSTALL_REVISION;
		request.revision = install->revision;
	}
	if (install->with_extras) {
		request.cert_dir = "/certs";
		ARRAY_APPEND(bundle.secondary_manifests,
		             (struct bundle_file){.name = xstrdup("monitor-pod.yaml")});
	}
	return plan_for(node, request);
}

#define OURS_1_2 .disk = "1 2", .record = "1 2<1", .last = 2

TEST(steps_of_an_install)
{
	static const struct {
		const char *name;
		struct node_text node;
		struct install_text install;
		const char *steps;
	} rows[] = {
	        {"a new node", {0}, {.revision = 7, .label = 7}, "write 7, intent, activate 7, outcome"},
	        {"the main manifest goes last",
	         {OURS_1_2, .live = "2"},
	         {.revision = 3, .label = 3, .with_extras = true},
	         "write 3, certs, intent, start, activate 3, outcome; after 2"},
	        {"a rerun",
	         {OURS_1_2, .live = "2"},
	         {.revision = 2, .label = 2, .with_extras = true},
	         "write 2, certs, intent, repair, activate 2; after 1"},
	        {"a rerun after a crash",
	         {.disk = "1 2", .record = "1 2<1", .last = 1, .pending = 2, .live = "2"},
	         {.revision = 2, .label = 2, .with_extras = true},
	         "write 2, certs, intent, start, activate 2, outcome; after 1"},
	        {"over another installer's",
	         {.disk = "6", .live = "6"},
	         {.revision = 7, .label = 7},
	         "write 7, intent, activate 7, outcome; after 6"},
	        {"over an edit",
	         {OURS_1_2, .live = "2*"},
	         {.revision = 3, .label = 3},
	         "save, write 3, intent, activate 3, outcome; after 2"},
	        {"over one whose directory is gone",
	         {.disk = "1", .record = "1 2<1", .last = 2, .live = "2"},
	         {.revision = 3, .label = 3},
	         "save, write 3, intent, activate 3, outcome; after 2"},
	        {"a number that holds other content",
	         {.disk = "1 2~", .record = "1", .last = 1, .live = "1"},
	         {.revision = 2, .label = 2},
	         "save 2, write 2, intent, activate 2, outcome; after 1"},
	        {"plain, on a new node", {0}, {.label = 0}, "write 1, intent, activate 1, outcome"},
	        {"plain, the next number",
	         {OURS_1_2, .live = "2"},
	         {.label = 0},
	         "write 3, intent, activate 3, outcome; after 2"},
	        {"plain, what is live", {OURS_1_2, .live = "2"}, {.label = 2}, "intent, activate 2; after 1"},
	        {"plain, over an edit",
	         {OURS_1_2, .live = "2*"},
	         {.label = 0},
	         "write 3, write 4, intent, activate 4, outcome; after 3"},
	        {"plain, over what is no Pod",
	         {OURS_1_2, .live = "?"},
	         {.label = 0},
	         "save, write 3, intent, activate 3, outcome; after 2"},
	        {"plain, keeping a copy made by hand",
	         {OURS_1_2, .live = "1"},
	         {.label = 1},
	         "write 3, intent, activate 3, outcome; after 2"},
	        {"plain, into what a crash left",
	         {.disk = "1 2", .record = "1", .last = 1, .live = "1"},
	         {.label = 2},
	         "write 2, intent, activate 2, outcome; after 1"},
	        {"plain, over the highest label",
	         {.live = "999999999999999999"},
	         {.label = 0},
	         "write 1, write 2, intent, activate 2, outcome; after 1"},
	        {"plain, over the highest revision",
	         {.disk = "999999999999999999", .live = "999999999999999999"},
	         {.label = 0},
	         "write 1, intent, activate 1, outcome; after 999999999999999999"},
	        {"another pod",
	         {OURS_1_2, .live = "2"},
	         {.pod = "scheduler"},
	         "the new manifest defines the pod default/scheduler, and would stop default/etcd, which is the pod of /manifests/etcd.yaml"},
	        {"another pod, over what is no Pod",
	         {OURS_1_2, .live = "?"},
	         {.pod = "scheduler"},
	         "the new manifest defines the pod default/scheduler, and would stop default/etcd, which is the pod of /manifests/etcd.yaml"},
	        {"another pod, once the manifest is moved away",
	         {OURS_1_2},
	         {.pod = "scheduler"},
	         "write 3, intent, activate 3, outcome; after 2"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *steps = plan_to_install(&row->node, &row->install);

		expect_text(row->name, steps, row->steps);
	}
}

TEST(steps_of_a_rollback)
{
	static const struct {
		const char *name;
		struct node_text node;
		int64_t to;
		const char *steps;
	} rows[] = {
	        {"one step", {OURS_1_2, .live = "2"}, NO_REVISION, "intent, activate 1, outcome"},
	        {"to what is live", {OURS_1_2, .live = "2"}, 2, "intent, activate 2; after 1"},
	        {"an edit is saved",
	         {OURS_1_2, .live = "2*"},
	         NO_REVISION,
	         "save, intent, activate 2, outcome; after 1"},
	        {"a copy need not be",
	         {OURS_1_2, .live = "1"},
	         NO_REVISION,
	         "intent, activate 2, outcome; after 1"},
	        {"an only copy is saved",
	         {.disk = "1", .record = "1 2<1", .last = 2, .live = "2"},
	         NO_REVISION,
	         "save, intent, activate 1, outcome"},
	        {"nowhere to go",
	         {.disk = "1", .live = "1"},
	         NO_REVISION,
	         "etcd has no earlier revision to roll back to"},
	        {"only damage",
	         {.disk = "1! 2", .live = "2"},
	         NO_REVISION,
	         "etcd has no earlier revision to roll back to: revision 1 of etcd is damaged: a key: missing"},
	        {"to a damaged one",
	         {.disk = "1 2! 3", .live = "3"},
	         2,
	         "revision 2 of etcd is damaged: a key: missing"},
	        {"to a missing one", {OURS_1_2, .live = "2"}, 9, "revision 9 of etcd is not on disk"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *steps = plan_for(
		        &row->node, (struct plan_request){.kind = PLAN_ROLL_BACK, .revision = row->to});

		expect_text(row->name, steps, row->steps);
	}
}

TEST(a_link_to_a_higher_number_is_dropped_only_once_the_rollback_has_happened)
{
	static const struct node_text nodes[] = {
	        {.disk = "5 6", .record = "5<6 6<5", .last = 5, .live = "5"},
	        {.disk = "5 6",
	         .record = "5<6 6<5",
	         .last = 5,
	         .pending = 6,
	         .pending_is_rollback = true,
	         .live = "6"},
	};
	const struct plan_request request = {
	        .kind = PLAN_ROLL_BACK, .revision = NO_REVISION, .layout = &layout};

	ARRAY_FOREACH (node, ROWS(nodes)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};
		AUTO(plan_clear) struct plan plan = {0};

		snapshot_from(node, &snapshot);
		assert_int_equal(plan_make(&snapshot, &request, &plan, &(struct error){0}), 0);
		assert_int_equal(plan.version.revision, 6);
		assert_true(version_is_set(&record_find(&plan.intent, 5)->previous));
		assert_false(version_is_set(&record_find(&plan.outcome, 5)->previous));
		assert_int_equal(record_find(&plan.outcome, 6)->previous.revision, 5);
	}
}

TEST(the_history_outranks_the_flags_of_prune)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	AUTO(pruning_clear) struct pruning pruning = {0};
	static const char *const reasons[] = {NULL, "the rollback target", NULL, "live",
	                                      "among the newest, by --keep"};

	snapshot_from(&(struct node_text){.disk = "3 4 5! 6 7", .live = "6"}, &snapshot);
	plan_pruning(&snapshot, &(struct retention){.max_eligible = INT64_MAX, .keep_newest = 1}, &pruning);
	assert_int_equal(pruning.count, LENGTH_OF(reasons));
	for (size_t i = 0; i < pruning.count; i++)
		expect_text("reason", text_or(pruning.items[i].kept_because, ""), text_or(reasons[i], ""));
}

TEST(a_fallback_is_remembered_until_its_revision_is_tried_again)
{
	const struct node_text node = {.disk = "6 7",
	                               .record = "6 7<6",
	                               .last = 7,
	                               .confirmed = 7,
	                               .live = "6",
	                               .fell_back_from = 7};

	for (int64_t revision = 7; revision <= 8; revision++) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};
		AUTO(bundle_clear) struct bundle bundle = {0};
		AUTO(plan_clear) struct plan plan = {0};
		AUTO(buffer_clear) struct buffer text = {0};
		const struct plan_request request = {
		        .kind = PLAN_INSTALL_REVISION, .revision = revision, .bundle = &bundle};
		struct error err;

		snapshot_from(&node, &snapshot);
		manifest_text_of("etcd", revision, 0, &text);
		assert_int_equal(bundle_read_plain(&bundle, &text, &err), 0);
		assert_int_equal(plan_make(&snapshot, &request, &plan, &err), 0);
		assert_int_equal(revisions_contain(&plan.failed, 7), revision != 7);
		assert_int_equal(record_find(&plan.intent, revision)->previous.revision, 6);
		assert_false(version_is_set(&plan.intent.confirmed));
		assert_false(plan_has_step(&plan, PLAN_SAVE_MANIFEST));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(steps_of_an_install),
	        cmocka_unit_test(steps_of_a_rollback),
	        cmocka_unit_test(a_fallback_is_remembered_until_its_revision_is_tried_again),
	        cmocka_unit_test(a_link_to_a_higher_number_is_dropped_only_once_the_rollback_has_happened),
	        cmocka_unit_test(the_history_outranks_the_flags_of_prune),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
