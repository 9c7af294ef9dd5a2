#include "support.h"

#include "guard/policy/history.h"
#include "snapshots.h"

#define NONE NO_REVISION

TEST(what_is_live_and_whether_it_is_edited)
{
	static const struct {
		const char *name;
		struct node_text node;
		int64_t live, edited_from;
		bool edited;
	} rows[] = {
	        {"ours", {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "2"}, 2, 2, false},
	        {"another installer's", {.disk = "1 2", .live = "2"}, 2, 2, false},
	        {"another installer's, over ours",
	         {.disk = "1 2", .record = "1", .last = 1, .live = "2"},
	         2,
	         2,
	         false},
	        {"ours, with its directory gone",
	         {.disk = "1", .record = "1 2<1", .last = 2, .live = "2"},
	         2,
	         2,
	         false},
	        {"an interrupted install",
	         {.disk = "1 2", .record = "1 2<1", .last = 1, .pending = 2, .live = "2"},
	         2,
	         2,
	         false},
	        {"an edit", {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "2*"}, 2, 2, true},
	        {"an edit of another installer's",
	         {.disk = "1 2", .record = "1", .last = 1, .live = "2*"},
	         2,
	         2,
	         true},
	        {"broken", {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "?"}, NONE, 2, true},
	        {"deleted", {.disk = "1 2", .record = "1 2<1", .last = 2}, NONE, 2, false},
	        {"an older one copied back",
	         {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "1"},
	         1,
	         2,
	         true},
	        {"an unrecorded one copied back",
	         {.disk = "1 2 3", .record = "2 3<2", .last = 3, .live = "1"},
	         1,
	         3,
	         true},
	        {"a newer one copied back",
	         {.disk = "1 2", .record = "1 2<1", .last = 1, .live = "2"},
	         2,
	         1,
	         true},
	        {"an older one installed again",
	         {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "1", .rewritten = true},
	         1,
	         1,
	         false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};

		snapshot_from(&row->node, &snapshot);
		expect_number(row->name, snapshot.live.version.revision, row->live);
		expect_number(row->name, history_edited_from(&snapshot), row->edited_from);
		expect_number(row->name, history_is_edited(&snapshot), row->edited);
	}
}

/* The revisions that must stay, as in "4 6". */
static char *kept_by(const struct snapshot *snapshot)
{
	struct buffer kept = {0};

	buffer_puts(&kept, "");
	ARRAY_FOREACH (revision, snapshot->on_disk)
		if (history_reason_to_keep(snapshot, *revision)) {
			buffer_separate(&kept, " ");
			buffer_printf(&kept, "%d", (int)*revision);
		}
	return kept.data;
}

TEST(where_rollback_goes_and_what_is_kept)
{
	static const struct {
		const char *name;
		struct node_text node;
		int64_t target;
		const char *kept;
	} rows[] = {
	        {"nothing at all", {0}, NONE, ""},
	        {"the first revision", {.disk = "1", .record = "1", .last = 1, .live = "1"}, NONE, "1"},
	        {"by number", {.disk = "2 9 10 11", .live = "10"}, 9, "9 10"},
	        {"the record outranks the numbers",
	         {.disk = "4 5 7", .record = "4 7<4", .last = 7, .live = "7"},
	         4,
	         "4 7"},
	        {"after a downgrade", {.disk = "5 6", .record = "5<6 6<5", .last = 5, .live = "5"}, 6, "5 6"},
	        {"the last known good", {.disk = "5 6 7", .live = "7", .last_known_good = 5}, 5, "5 7"},
	        {"a damaged last known good",
	         {.disk = "5! 6 7", .live = "7", .last_known_good = 5},
	         6,
	         "5 6 7"},
	        {"a later last known good", {.disk = "6 7 8", .live = "7", .last_known_good = 8}, 6, "6 7 8"},
	        {"the last confirmed",
	         {.disk = "1 2 3", .record = "1 2<1 3<2", .last = 3, .live = "3", .confirmed = 1},
	         2,
	         "1 2 3"},
	        {"past a failed install", {.disk = "4 5! 6", .live = "6"}, 4, "4 6"},
	        {"past damage, by the record",
	         {.disk = "1 2 3! 4", .record = "1 3<1 4<3", .last = 4, .live = "4"},
	         1,
	         "1 4"},
	        {"past a deleted one",
	         {.disk = "1 2 4", .record = "1 3<1 4<3", .last = 4, .live = "4"},
	         1,
	         "1 4"},
	        {"past a replaced one",
	         {.disk = "1 2~ 3", .record = "1 3<2", .last = 3, .live = "3"},
	         1,
	         "1 3"},
	        {"by number where the record ends",
	         {.disk = "1! 2 3", .record = "1 3<1", .last = 3, .live = "3"},
	         2,
	         "2 3"},
	        {"a circle of damage",
	         {.disk = "1 2! 3! 4", .record = "2<3 3<2 4<3", .last = 4, .live = "4"},
	         1,
	         "1 4"},
	        {"past a broken edit that was saved",
	         {.disk = "1 2- 3", .record = "1 2<1f 3<2", .last = 3, .live = "3"},
	         1,
	         "1 3"},
	        {"unless it is the only way",
	         {.disk = "2- 3", .record = "2f 3<2", .last = 3, .live = "3"},
	         2,
	         "2 3"},
	        {"or we installed it",
	         {.disk = "1 2- 3", .record = "1 2<1 3<2", .last = 3, .live = "3"},
	         2,
	         "2 3"},
	        {"nothing usable", {.disk = "1! 2", .live = "2"}, NONE, "2"},
	        {"an edit is undone", {.disk = "1 2", .record = "1 2<1", .last = 2, .live = "2*"}, 2, "2"},
	        {"an edit of a damaged one",
	         {.disk = "1 2!", .record = "1 2<1", .last = 2, .live = "2*"},
	         1,
	         "1 2"},
	        {"a copy is undone",
	         {.disk = "1 2 3", .record = "1 2<1 3<2", .last = 3, .live = "1"},
	         3,
	         "1 3"},
	        {"a deletion is undone", {.disk = "1 2 3", .record = "1 2<1", .last = 2}, 2, "2"},
	        {"a deletion with no record", {.disk = "1 2 3!"}, 2, "2"},
	        {"an edit with no record", {.disk = "6 7", .live = "7*"}, 6, "6 7"},
	        {"an edit of the last known good",
	         {.disk = "6 7", .live = "7*", .last_known_good = 7},
	         7,
	         "7"},
	        {"an edit of the only revision", {.disk = "7", .live = "7*"}, 7, "7"},
	        {"an interrupted rollback is finished",
	         {.disk = "1 2 3",
	          .record = "1 2<1 3<2",
	          .last = 3,
	          .pending = 2,
	          .pending_is_rollback = true,
	          .live = "2"},
	         2,
	         "1 2"},
	        {"an interrupted install is not",
	         {.disk = "1 2", .record = "1 2<1", .last = 1, .pending = 2, .live = "2"},
	         1,
	         "1 2"},
	        {"one that may have gone live",
	         {.disk = "1 2 3", .record = "2 3<2", .last = 2, .pending = 3, .live = "?"},
	         2,
	         "2 3"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};

		snapshot_from(&row->node, &snapshot);
		expect_number(row->name, history_rollback_target(&snapshot).revision, row->target);
		expect_number(row->name, history_next_to_examine(&snapshot), NONE);

		AUTO_FREE char *kept = kept_by(&snapshot);
		expect_text(row->name, kept, row->kept);
	}
}

TEST(forgetting_a_revision_leaves_the_way_back_as_it_was)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};

	snapshot_from(&(struct node_text){.disk = "1 2 5", .record = "1 3<1 4<3 5<4", .last = 5, .live = "5"},
	              &snapshot);
	history_forget_removed(&snapshot, &snapshot.on_disk, &snapshot.record);
	assert_int_equal(snapshot.record.revisions.count, 2);
	assert_int_equal(history_rollback_target(&snapshot).revision, 1);
}

#define OURS_TO_7 .record = "5 6<5 7<6", .last = 7
#define FELL_BACK .fell_back_from = 7, .last_known_good = 6

TEST(after_a_fallback)
{
	static const struct {
		const char *name;
		struct node_text node;
		int64_t target, last_good;
		bool edited;
	} rows[] = {
	        {"from ours", {.disk = "5 6 7", OURS_TO_7, .live = "6", FELL_BACK}, 5, 6, false},
	        {"from another's", {.disk = "5 6 7", .live = "6", FELL_BACK}, 5, 6, false},
	        {"from one that we confirmed",
	         {.disk = "6 7", OURS_TO_7, .live = "6", FELL_BACK, .confirmed = 7},
	         NONE,
	         6,
	         false},
	        {"from what was live before",
	         {.disk = "5 6 7", .record = "6<7 7<6", .last = 7, .live = "6", FELL_BACK},
	         5,
	         6,
	         false},
	        {"to a revision that is gone",
	         {.disk = "5 7", OURS_TO_7, .live = "6", FELL_BACK},
	         5,
	         6,
	         false},
	        {"and an edit", {.disk = "5 6 7", OURS_TO_7, .live = "6*", FELL_BACK}, 6, 6, true},
	        {"and the next install", {.disk = "5 7 8", .live = "8", .failed = 7}, 5, NONE, false},
	        {"and a retry that passed",
	         {.disk = "5 7 8", .live = "8", .failed = 7, .last_known_good = 7},
	         7,
	         7,
	         false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};

		snapshot_from(&row->node, &snapshot);
		expect_number(row->name, history_rollback_target(&snapshot).revision, row->target);
		expect_number(row->name, history_last_good(&snapshot), row->last_good);
		expect_number(row->name, history_is_edited(&snapshot), row->edited);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_is_live_and_whether_it_is_edited),
	        cmocka_unit_test(where_rollback_goes_and_what_is_kept),
	        cmocka_unit_test(after_a_fallback),
	        cmocka_unit_test(forgetting_a_revision_leaves_the_way_back_as_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
