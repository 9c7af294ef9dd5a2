/* Each kind of change, with the pod up and down, and after each interruption. */
#include "support.h"

#include "guard/policy/change/change.h"
#include "guard/policy/change/plan.h"
#include "guard/policy/history.h"
#include "snapshots.h"

#define STARTED MINUTES(1000000)
#define BUDGET MINUTES(5)
/* In place of a budget: 30 s besides the time for which the pod must stay ready. */
#define ONE_LOOK (-1)
/* In place of the revision that a failed trial makes live. */
#define STAYS (-1)
#define REMOVED (-2)

/* Revisions 1 and 2 were confirmed. */
#define GOOD .disk = "1 2", .record = "1c 2<1c", .last = 2, .confirmed = 2
/* Revision 2 went live, and was never confirmed. */
#define UNPROVEN .disk = "1 2", .record = "1c 2<1", .last = 2, .confirmed = 1

enum earlier {
	NO_TRIAL,
	OPEN_TRIAL,
	OPEN_WITHOUT_ROLLBACK,
	FAILED_TRIAL,
};

struct outcome {
	enum change_kind kind;
	int64_t goes_to;
	bool at_boot;
};

static const struct row {
	const char *name;
	struct node_text node;
	/* With the pod up, and with it down. */
	struct outcome up, down;
	/* As `live` of the node. NULL is a manifest that the node has not seen. */
	const char *next;
	enum earlier earlier;
	bool is_restart, dependency_is_down, touches_data, last_working_is_outdated;
} rows[] = {
        {"a change", {GOOD, .live = "2"}, {CHANGE_UPDATE, 2, true}, .down = {CHANGE_REPAIR, 2, false}},
        {"over an edit", {GOOD, .live = "2*"}, {CHANGE_UPDATE, 3, true}, .down = {CHANGE_REPAIR, 2, false}},
        {"over an edit that lacks its etcd",
         {GOOD, .live = "2*"},
         {CHANGE_UPDATE, 3, true},
         {CHANGE_REPAIR, 3, false},
         .dependency_is_down = true},
        {"over an edit whose keys the data needs",
         {GOOD, .live = "2*"},
         {CHANGE_UPDATE, 3, true},
         {CHANGE_REPAIR, 3, false},
         .last_working_is_outdated = true},
        {"over the only manifest",
         {.live = "2*"},
         {CHANGE_UPDATE, 3, true},
         .down = {CHANGE_REPAIR, 3, false}},
        {"over no Pod", {GOOD, .live = "?"}, {CHANGE_REPAIR, 2, false}, .down = {CHANGE_REPAIR, 2, false}},
        {"over a deletion", {GOOD}, {CHANGE_REPAIR, 2, false}, .down = {CHANGE_REPAIR, 2, false}},
        {"over an unconfirmed revision",
         {UNPROVEN, .live = "2"},
         {CHANGE_UPDATE, 2, true},
         .down = {CHANGE_REPAIR, 1, false}},
        {"over an edit of one",
         {UNPROVEN, .live = "2*"},
         {CHANGE_UPDATE, 3, true},
         .down = {CHANGE_REPAIR, 1, false}},
        {"over one that failed a check",
         {UNPROVEN, .live = "2"},
         {CHANGE_REPAIR, 1, false},
         {CHANGE_REPAIR, 1, false},
         .earlier = FAILED_TRIAL},
        {"over an edit after a rollback",
         {.disk = "1 2", .record = "1c 2<1c", .last = 1, .confirmed = 2, .live = "1*"},
         {CHANGE_UPDATE, 3, true},
         .down = {CHANGE_REPAIR, 1, false}},
        {"of encryption",
         {GOOD, .live = "2"},
         {CHANGE_UPDATE, 2, false},
         {CHANGE_REPAIR, 2, false},
         .touches_data = true},
        {"a new member", {0}, {CHANGE_NEW_POD, REMOVED, false}, .down = {CHANGE_NEW_POD, REMOVED, false}},
        {"a new member's second try",
         {.disk = "1u", .record = "1"},
         {CHANGE_NEW_POD, REMOVED, false},
         .down = {CHANGE_NEW_POD, REMOVED, false}},
        {"a restart",
         {GOOD, .live = "2"},
         {CHANGE_RESTART, STAYS, false},
         {CHANGE_RESTART, STAYS, false},
         .is_restart = true},
        {"the live file",
         {GOOD, .live = "2"},
         {CHANGE_NOTHING, STAYS, false},
         {CHANGE_NOTHING, STAYS, false},
         .next = "2"},
        {"the live file, unconfirmed",
         {UNPROVEN, .live = "2"},
         {CHANGE_NOTHING, STAYS, false},
         {CHANGE_NOTHING, STAYS, false},
         .next = "2"},
        {"the live file, after a rollback",
         {.disk = "1 2 3", .record = "1f 2<1c 3<2c", .last = 2, .confirmed = 3, .live = "2"},
         {CHANGE_NOTHING, STAYS, false},
         {CHANGE_NOTHING, STAYS, false},
         .next = "2"},
        {"the live file, which failed",
         {UNPROVEN, .live = "2"},
         {CHANGE_NOTHING, STAYS, false},
         {CHANGE_NOTHING, STAYS, false},
         .next = "2",
         .earlier = FAILED_TRIAL},
        {"an adoption",
         {GOOD, .live = "2*"},
         {CHANGE_ADOPTION, STAYS, false},
         {CHANGE_ADOPTION, STAYS, false},
         .next = "2*"},
        {"a rerun after a kill",
         {UNPROVEN, .live = "2"},
         {CHANGE_UNFINISHED, 1, true},
         {CHANGE_UNFINISHED, 1, true},
         .next = "2",
         .earlier = OPEN_TRIAL},
        {"a rerun after a killed restart",
         {UNPROVEN, .live = "2"},
         {CHANGE_UNFINISHED, STAYS, false},
         {CHANGE_UNFINISHED, STAYS, false},
         .next = "2",
         .earlier = OPEN_WITHOUT_ROLLBACK},
};

static const struct trial_rules usual = {
        .budget = BUDGET, .ready_for = SECONDS(10), .rollback = ROLLBACK_UNCONFIRMED};

/* Where the record sends a rollback, once the plan for the change has been carried out. */
static int64_t target_after_commit(const struct snapshot *snapshot, const struct bundle *next,
                                   const struct change *change)
{
	const struct plan_request request = {
	        .kind = PLAN_INSTALL_MANIFEST,
	        .revision = NO_REVISION,
	        .bundle = next,
	        .terms = {.replaces_broken = change->replaces_broken, .last_working = change->last_working},
	        .layout = &(struct layout){.resource_dir = "", .manifest_dir = ""},
	};
	AUTO(plan_clear) struct plan plan = {0};

	assert_int_equal(plan_make(snapshot, &request, &plan, &(struct error){0}), 0);
	return record_find(&plan.intent, plan.version.revision)->previous.revision;
}

static struct change decide(const struct row *row, bool pod_is_down, int64_t *goes_to)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	AUTO(bundle_clear) struct bundle next = {0};
	struct buffer text = {0};
	struct stored_change earlier = {.phase = row->earlier == FAILED_TRIAL ? CHANGE_FAILED
	                                                                      : CHANGE_ON_TRIAL};
	int64_t label = 2;
	const char *variant = row->next ? scan_number(row->next, &label) : "+";

	snapshot_from(&row->node, &snapshot);
	manifest_text_of("etcd", label, *variant, &text);
	assert_int_equal(bundle_read_plain(&next, &text, &(struct error){0}), 0);
	if (row->earlier == OPEN_TRIAL)
		earlier.change = change_of_bare_trial(&usual);

	const struct change_terms terms = {
	        .is_restart = row->is_restart, .confirms = true, .trial = usual, .adapts_trial = true};
	const struct change_facts facts = {
	        .snapshot = &snapshot,
	        .next = &next,
	        .pod_is_down = pod_is_down,
	        .dependency_is_down = row->dependency_is_down,
	        .earlier = row->earlier == NO_TRIAL ? NULL : &earlier,
	        .touches_data = row->touches_data,
	        .last_working_is_outdated = row->last_working_is_outdated,
	};
	struct change change = change_decide(&terms, &facts);

	*goes_to = change.fallback == FALLBACK_REMOVAL ? REMOVED : STAYS;
	if (change.fallback == FALLBACK_REVISION)
		*goes_to = target_after_commit(&snapshot, &next, &change);
	return change;
}

static void expect_interruptions(const char *name, const struct change *change,
                                 const struct outcome *expected)
{
	static const struct {
		const char *name;
		/* When we take over, and when the node last booted, from the start of the trial. */
		msec_t now, booted;
		bool may_go_back, may_at_boot;
		msec_t budget;
	} interruptions[] = {
	        {"a kill", MINUTES(1), -MINUTES(60), true, true, MINUTES(4)},
	        {"a kill, and the budget has run out", MINUTES(6), -MINUTES(60), true, true, ONE_LOOK},
	        {"a reboot", MINUTES(4), MINUTES(3), true, true, BUDGET},
	        {"a reboot an hour after a kill", MINUTES(61), MINUTES(60), true, false, BUDGET},
	        {"a boot with a clock that is far behind", -MINUTES(600), -MINUTES(601), true, false, BUDGET},
	        {"a reboot 30 days after a kill", MINUTES(43201), MINUTES(43200), false, false, BUDGET},
	};

	ARRAY_FOREACH (each, ROWS(interruptions)) {
		AUTO_FREE char *row = xformat("%s, then %s", name, each->name);
		AUTO(stored_change_clear) struct stored_change stored = {0};
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(document_clear) struct document document = {0};
		bool goes_back = expected->goes_to != STAYS && each->may_go_back;

		stored_change_format(&(struct stored_change){.change = *change, .started_at = STARTED},
		                     &text);
		assert_int_equal(document_parse_json(&text, &document, &(struct error){0}), 0);
		assert_int_equal(stored_change_parse(document.root, &stored, &(struct error){0}), 0);
		stored.change.trial = change->trial;
		change_resume(&stored, STARTED + each->now, STARTED + each->booted);

		expect_number(row, stored.change.kind, expected->kind);
		expect_number(row, stored.change.fallback != FALLBACK_NONE, goes_back);
		expect_number(row, stored.change.trial.rollback != ROLLBACK_NEVER, goes_back);
		expect_number(row, stored.change.goes_back_at_boot, expected->at_boot && each->may_at_boot);
		expect_number(row, stored.change.trial.budget,
		              each->budget == ONE_LOOK ? change->trial.ready_for + SECONDS(30)
		                                       : each->budget);
	}
}

TEST(each_kind_of_change_in_each_state_after_each_interruption)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		for (int is_down = 0; is_down <= 1; is_down++) {
			AUTO_FREE char *name =
			        xformat("%s, with the pod %s", row->name, is_down ? "down" : "up");
			const struct outcome *expected = is_down ? &row->down : &row->up;
			int64_t goes_to;
			const struct change change = decide(row, is_down, &goes_to);

			expect_number(name, goes_to, expected->goes_to);
			if (change.kind != CHANGE_NEW_POD)
				expect_number(name, change.trial.is_repair, expected->kind == CHANGE_REPAIR);
			expect_interruptions(name, &change, expected);
		}
	}
}

TEST(a_confirmed_manifest_needs_one_look)
{
	int64_t unused;

	assert_int_equal(decide(&(struct row){.node = {GOOD, .live = "2"}, .next = "2"}, false, &unused)
	                         .trial.ready_for,
	                 0);
	assert_int_equal(decide(&(struct row){.node = {UNPROVEN, .live = "2"}, .next = "2"}, false, &unused)
	                         .trial.ready_for,
	                 SECONDS(10));
}

TEST(a_repair_that_was_stored_by_0_2_is_not_undone_at_boot)
{
	struct trial_rules repair = usual;

	repair.is_repair = true;
	assert_false(change_of_bare_trial(&repair).goes_back_at_boot);
	assert_true(change_of_bare_trial(&usual).goes_back_at_boot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_kind_of_change_in_each_state_after_each_interruption),
	        cmocka_unit_test(a_confirmed_manifest_needs_one_look),
	        cmocka_unit_test(a_repair_that_was_stored_by_0_2_is_not_undone_at_boot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
