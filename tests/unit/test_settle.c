#include "support.h"

#include "guard/policy/guard/settle.h"
#include "snapshots.h"

#define NEW "2030-01-01T00:00:00Z"
#define OLD "2020-01-01T00:00:00Z"
#define WINDOW SECONDS(30)

/* A node that booted five seconds ago, so that a sign can be older than the monotonic clock. */
static const struct instant now = {.monotonic = SECONDS(5), .wall = SECONDS(1800000000)};

TEST(time_left_after_one_sign)
{
	static const struct {
		const char *name;
		msec_t age, left;
	} rows[] = {
	        {"just now", 0, WINDOW},
	        {"before the boot", SECONDS(20), SECONDS(10)},
	        {"a window ago", WINDOW, 0},
	        {"long ago", MINUTES(600), 0},
	        {"in the future", -MINUTES(600), WINDOW},
	};

	assert_true(quiet_settles_at(&(struct quiet){0}, WINDOW) <= now.monotonic);
	ARRAY_FOREACH (row, ROWS(rows)) {
		struct quiet quiet = {0};

		quiet_note(&quiet, now.wall - row->age, now, row->name);
		expect_number(row->name, later(quiet_settles_at(&quiet, WINDOW) - now.monotonic, 0),
		              row->left);
	}
}

TEST(latest_sign_wins_in_any_order)
{
	for (unsigned trial = 0, seed = 1; trial < 500; trial++) {
		struct quiet quiet = {0};
		msec_t youngest = NEVER;

		for (int i = 0; i < 5; i++) {
			msec_t age = (msec_t)random_below(&seed, 60000);

			quiet_note(&quiet, now.wall - age, now, age < youngest ? "latest" : "earlier");
			youngest = earlier(youngest, age);
		}
		assert_int_equal(quiet_settles_at(&quiet, WINDOW), now.monotonic - youngest + WINDOW);
		assert_string_equal(quiet.sign, "latest");
	}
}

TEST(every_timestamp_of_a_pod_is_a_sign)
{
	static const struct pod_text rows[] = {
	        {.metadata = "creationTimestamp: " NEW, .status = "startTime: " OLD},
	        {.metadata = "creationTimestamp: " OLD ", managedFields: [{time: " NEW "}, {time: " OLD "}]"},
	        {.status = "startTime: " NEW},
	        {.status = "conditions: [{type: Ready, lastTransitionTime: " NEW "}]"},
	        {.status = MAIN("running: {startedAt: " NEW "}")},
	        {.status = MAIN("terminated: {startedAt: " OLD ", finishedAt: " NEW "}")},
	        {.status = INIT("terminated: {finishedAt: " NEW "}")},
	        {.status =
	                 "containerStatuses: [{name: main, lastState: {terminated: {finishedAt: " NEW "}}}]"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_from(*row);

		expect_number(row->metadata ?: row->status, pod->newest_timestamp, time_of(NEW));
	}
}

TEST(an_installer_that_cannot_be_seen_may_be_at_work)
{
	static const struct {
		const char *name;
		struct node_text node;
		bool waits;
	} rows[] = {
	        {"a new node", {0}, false},
	        {"kubeadm's", {.live = "kind: Pod\napiVersion: v1\nmetadata: {name: etcd}"}, false},
	        {"ours", {.disk = "5", .record = "5", .last = 5, .live = "5"}, false},
	        {"an edit of ours", {.disk = "5", .record = "5", .last = 5, .live = "5*"}, false},
	        {"a fallback from ours",
	         {.disk = "5 6", .record = "6", .last = 6, .live = "5", .fell_back_from = 6},
	         false},
	        {"another's", {.disk = "5", .live = "5"}, true},
	        {"another's, over ours", {.disk = "5 6", .record = "5", .last = 5, .live = "6"}, true},
	        {"an older one of ours, written again",
	         {.disk = "5 6", .record = "5 6<5", .last = 6, .live = "5", .rewritten = true},
	         true},
	        {"another's, which we went back to",
	         {.disk = "5 6", .record = "5f", .last = 5, .live = "5"},
	         true},
	        {"a fallback from another's",
	         {.disk = "5 6", .record = "5", .last = 5, .live = "5", .fell_back_from = 6},
	         true},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};
		struct quiet blind = {0}, seeing = {0};

		snapshot_from(&row->node, &snapshot);
		quiet_note_unseen(&blind, &snapshot, false, now);
		quiet_note_unseen(&seeing, &snapshot, true, now);
		expect_number(row->name, quiet_settles_at(&blind, WINDOW),
		              row->waits ? now.monotonic + WINDOW : 0);
		expect_number(row->name, quiet_settles_at(&seeing, WINDOW), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(time_left_after_one_sign),
	        cmocka_unit_test(an_installer_that_cannot_be_seen_may_be_at_work),
	        cmocka_unit_test(latest_sign_wins_in_any_order),
	        cmocka_unit_test(every_timestamp_of_a_pod_is_a_sign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
