/* When a turn is over, what a node that wants one does next, and the Lease's format. */
#include "support.h"

#include "guard/policy/change/turn_step.h"

#define WELL "phase: Running, " READY
#define UNREADY "phase: Running, " MAIN(RUNS)
#define RESTARTED                                                                                            \
	"phase: Running, conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: main, ready: true, state: {running: {startedAt: '1970-01-01T00:03:30Z'}}}]"

/* `seen` is in seconds. The grace period is 10 s, so an old pod must last for 55 s. */
static struct pod *mirror_from(const char *hash, int seen, const char *status)
{
	AUTO_FREE char *metadata = xformat(
	        "uid: %s, annotations: {kubernetes.io/config.hash: %s, kubernetes.io/config.seen: %s}", hash,
	        hash, timestamp_text(SECONDS(seen)).text);

	return pod_from((struct pod_text){metadata, "terminationGracePeriodSeconds: 10", status});
}

/* Node a's, in place of the pod "old", which was read at 100 s. */
static struct turn_lease marked_lease(void)
{
	AUTO(pod_free) struct pod *old = mirror_from("old", 100, WELL);
	struct turn_lease lease = {.version = "1", .holder = {"a_1"}, .mark = {.is_set = true}};

	turn_note_replaced(&lease.mark, old);
	return lease;
}

TEST(a_marked_turn_ends_only_on_evidence)
{
	static const struct {
		const char *name;
		const char *hash;
		int seen;
		const char *status;
		/* The evidence has been the same for so many seconds, and then these heartbeats come. */
		int lasted, heartbeats;
		enum turn_state state;
		bool on_trial;
		int read_after;
	} rows[] = {
	        {"no pod", NULL, 0, NULL, 9999, 9, .state = TURN_RUNNING},
	        {"an unready pod", "new", 200, UNREADY, 9999, 9, .state = TURN_RUNNING},
	        {"a finished pod", "new", 200, "phase: Succeeded", 9999, 9, .state = TURN_RUNNING},
	        {"a new pod", "new", 200, WELL, 0, 0, .state = TURN_POD_WELL},
	        {"a new pod, by a clock that was set back", "new", 50, WELL, 0, 0, .state = TURN_POD_WELL},
	        {"on trial", "new", 200, WELL, 34, 0, .state = TURN_RUNNING, .on_trial = true},
	        {"on a trial that nobody ends", "new", 200, WELL, 35, 0, .state = TURN_POD_WELL,
	         .on_trial = true},
	        {"the old pod, made anew", "old", 200, WELL, 0, 0, .state = TURN_ROLLED_BACK},
	        {"the old pod, made anew and unready", "old", 200, UNREADY, 0, 0, .state = TURN_RUNNING},
	        {"the old pod, too soon", "old", 100, WELL, 54, 9, .state = TURN_RUNNING},
	        {"the old pod, frozen", "old", 100, WELL, 9999, 0, .state = TURN_RUNNING},
	        {"the old pod, and one heartbeat", "old", 100, WELL, 55, 1, .state = TURN_RUNNING},
	        {"the old pod, kept", "old", 100, WELL, 55, 2, .state = TURN_POD_KEPT},
	        {"the old pod, just restarted", "old", 100, RESTARTED, 0, 9, .state = TURN_RUNNING},
	        {"the old pod, restarted", "old", 100, RESTARTED, 55, 2, .state = TURN_ROLLED_BACK},
	        {"an earlier commit's pod", "between", 150, WELL, 0, 0, .state = TURN_RUNNING,
	         .read_after = 160},
	        {"our commit's pod", "new", 160, WELL, 0, 0, .state = TURN_POD_WELL, .read_after = 160},
	        {"the old pod, as intended", "old", 200, WELL, 0, 0, .state = TURN_POD_WELL,
	         .read_after = 160},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *mirror = NULL;
		struct turn_lease lease = marked_lease();
		struct turn_progress progress = {0};
		char heartbeat[] = "a";

		if (row->hash)
			mirror = mirror_from(row->hash, row->seen, row->status);
		lease.mark.on_trial = row->on_trial;
		lease.mark.ready_for = SECONDS(20);
		lease.mark.read_after = SECONDS(row->read_after);

		const struct turn_evidence evidence = {
		        .lease = &lease, .mirror = mirror, .heartbeat = heartbeat};
		struct turn_judgement judgement = turn_judge(&progress, &evidence, SECONDS(1000));
		for (int i = 0; i <= row->heartbeats; i++, heartbeat[0]++)
			judgement = turn_judge(&progress, &evidence, SECONDS(1000 + row->lasted));
		expect_number(row->name, judgement.state, row->state);
	}
}

TEST(a_trial_that_was_left_long_ago_is_not_waited_out)
{
	AUTO(pod_free)
	struct pod *mirror = mirror_from(
	        "new", 200,
	        "phase: Running, conditions: [{type: Ready, status: 'True', lastTransitionTime: '1970-01-01T00:10:00Z'}], containerStatuses: [{name: main, ready: true, state: {running: {}}}]");
	struct turn_lease lease = marked_lease();
	struct turn_evidence evidence = {.lease = &lease, .mirror = mirror, .wall_clock = MINUTES(20)};
	struct turn_progress progress = {0};

	lease.mark.on_trial = true;
	lease.mark.ready_for = MINUTES(5);
	assert_int_equal(turn_judge(&progress, &evidence, 1).look_again_at, 1 + MINUTES(5) + TURN_DURATION);
	evidence.wall_clock++;
	assert_int_equal(turn_judge(&progress, &evidence, 1).look_again_at, 1 + TURN_DURATION);
}

TEST(an_unmarked_turn_lapses_by_our_own_clock)
{
	struct turn_lease lease = {.version = "1", .holder = {"a_1"}, .since = 1};
	const struct turn_evidence evidence = {.lease = &lease};
	struct turn_progress progress = {0};

	assert_int_equal(turn_judge(&progress, &evidence, SECONDS(100)).look_again_at, SECONDS(115));
	assert_int_equal(turn_judge(&progress, &evidence, SECONDS(114)).state, TURN_RUNNING);
	assert_int_equal(turn_judge(&progress, &evidence, SECONDS(115)).state, TURN_LAPSED);
	lease.version[0] = '2';
	assert_int_equal(turn_judge(&progress, &evidence, SECONDS(115)).state, TURN_RUNNING);
}

TEST(a_lapse_of_the_pod_starts_the_count_again)
{
	AUTO(pod_free) struct pod *mirror = mirror_from("old", 100, WELL);
	const struct turn_lease lease = marked_lease();
	const struct turn_evidence there = {.lease = &lease, .mirror = mirror}, gone = {.lease = &lease};
	struct turn_progress progress = {0};

	assert_int_equal(turn_judge(&progress, &there, SECONDS(100)).look_again_at, SECONDS(155));
	turn_judge(&progress, &gone, SECONDS(110));
	assert_int_equal(turn_judge(&progress, &there, SECONDS(120)).look_again_at, SECONDS(175));
}

#define CHANGE(exact, shape)                                                                                 \
	{                                                                                                    \
		{exact},                                                                                     \
		{                                                                                            \
			shape                                                                                \
		}                                                                                            \
	}
#define HELD(id) .holder = {id}
#define MARKED(id, ...) HELD(id), .mark = {.is_set = true, __VA_ARGS__}
#define FAILED(id, exact, shape) .failure = {{id}, CHANGE(exact, shape), "it crashed"}

TEST(the_next_step)
{
	/* We are b_1. Our change is "x" of the shape "s", and the manifest "live" is live. */
	static const struct {
		const char *name;
		struct turn_lease lease;
		enum turn_step step;
		bool peers_are_unwell, pod_is_down, began_after_failure;
		int age;
	} rows[] = {
	        {"free", {HELD("")}, .step = STEP_TAKE},
	        {"free, with unwell peers",
	         {HELD("")},
	         .step = STEP_WAIT_FOR_PEERS,
	         .peers_are_unwell = true},
	        {"ours", {HELD("b_1")}, .step = STEP_MARK},
	        {"ours, with unwell peers",
	         {HELD("b_1")},
	         .step = STEP_WAIT_FOR_PEERS,
	         .peers_are_unwell = true},
	        {"another's",
	         {MARKED("a_1")},
	         .step = STEP_WAIT_FOR_HOLDER,
	         .peers_are_unwell = true,
	         .age = 9999},
	        {"a node's whose name starts like ours",
	         {MARKED("bb_1")},
	         .step = STEP_WAIT_FOR_HOLDER,
	         .age = 9999},
	        {"another's, and we are down", {MARKED("a_1")}, .step = STEP_REPAIR, .pod_is_down = true},
	        {"free, and we are down", {HELD("")}, .step = STEP_REPAIR, .pod_is_down = true},
	        {"our node's, unmarked", {HELD("b_0")}, .step = STEP_WAIT_FOR_HOLDER},
	        {"our node's, about to commit",
	         {MARKED("b_0", .manifest = {"next"})},
	         .step = STEP_WAIT_FOR_HOLDER,
	         .age = 14},
	        {"our node's, past its fence",
	         {MARKED("b_0", .manifest = {"next"})},
	         .step = STEP_MARK,
	         .age = 15},
	        {"our node's, committed", {MARKED("b_0", .manifest = {"live"})}, .step = STEP_MARK},
	        {"our node's, and we are down", {MARKED("b_0")}, .step = STEP_MARK, .pod_is_down = true},

	        {"it failed elsewhere",
	         {FAILED("a_1", "x", "s")},
	         .step = STEP_STOP,
	         .began_after_failure = true},
	        {"it failed in a turn that goes on",
	         {MARKED("a_1", .change = CHANGE("x", "s")), FAILED("a_1", "x", "s")},
	         .step = STEP_STOP},
	        {"its like failed while we waited", {FAILED("a_1", "y", "s")}, .step = STEP_STOP},
	        {"we may be the cure",
	         {FAILED("a_1", "y", "s")},
	         .step = STEP_TAKE,
	         .began_after_failure = true},
	        {"another change failed", {FAILED("a_1", "y", "t")}, .step = STEP_TAKE},
	        {"it failed here", {FAILED("b_0", "x", "s")}, .step = STEP_TAKE},
	        {"it failed, but we are down",
	         {FAILED("a_1", "x", "s")},
	         .step = STEP_REPAIR,
	         .pod_is_down = true},
	        {"it is being tried again",
	         {MARKED("a_2", .change = CHANGE("x", "s")), FAILED("a_1", "x", "s")},
	         .step = STEP_WAIT_FOR_HOLDER},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		struct turn_candidate candidate = {
		        .self = {"b_1"},
		        .change = CHANGE("x", "s"),
		        .live = {"live"},
		        .pod_is_down = row->pod_is_down,
		        .peers_are_well = !row->peers_are_unwell,
		};

		if (row->began_after_failure)
			candidate.earlier_failure = row->lease.failure.holder;
		expect_number(row->name, turn_next_step(&row->lease, SECONDS(row->age), &candidate),
		              row->step);
	}
}

TEST(what_the_end_of_a_turn_says_of_its_change)
{
	static const struct {
		const char *name;
		struct turn_lease lease;
		enum turn_state how;
		const char *failed_by;
	} rows[] = {
	        {"it works", {MARKED("a_1")}, TURN_POD_WELL, ""},
	        {"it was undone", {MARKED("a_1")}, TURN_ROLLED_BACK, "a_1"},
	        {"the old pod is back",
	         {MARKED("a_1", .change = CHANGE("x", "s")), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         "a_1"},
	        {"it works this time",
	         {MARKED("a_2", .change = CHANGE("x", "s")), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         ""},
	        {"it was not made this time",
	         {MARKED("a_2", .change = CHANGE("x", "s")), FAILED("a_1", "x", "s")},
	         TURN_POD_KEPT,
	         "a_1"},
	        {"a correction works",
	         {MARKED("b_2", .change = CHANGE("y", "s")), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         ""},
	        {"a reboot undid it", {MARKED("a_1")}, TURN_INTERRUPTED, ""},
	        {"the node has moved on",
	         {MARKED("a_2", .change = CHANGE("y", "t")), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         ""},
	        {"it was only restarted in place",
	         {MARKED("a_2"), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         "a_1"},
	        {"another works elsewhere",
	         {MARKED("b_2", .change = CHANGE("y", "t")), FAILED("a_1", "x", "s")},
	         TURN_POD_WELL,
	         "a_1"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		struct turn_lease lease = row->lease;

		turn_end(&lease, row->how);
		expect_number(row->name, turn_is_held(&lease) || lease.mark.is_set, false);
		expect_text(row->name, lease.failure.holder.id, row->failed_by);
	}
}

TEST(a_reboot_ends_a_turn_and_blames_no_change)
{
	static const struct {
		const char *name, *hash, *status, *boot_id;
		enum turn_state state;
	} rows[] = {
	        {"the old pod, started anew", "old", RESTARTED, "second", TURN_INTERRUPTED},
	        {"the same in the same boot", "old", RESTARTED, "first", TURN_RUNNING},
	        {"the same with no Node", "old", RESTARTED, NULL, TURN_RUNNING},
	        {"the old pod, still frozen", "old", WELL, "second", TURN_RUNNING},
	        {"the new pod", "new", RESTARTED, "second", TURN_POD_WELL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *mirror = mirror_from(row->hash, 100, row->status);
		struct turn_lease lease = marked_lease();
		const struct turn_evidence evidence = {
		        .lease = &lease, .mirror = mirror, .boot_id = row->boot_id};

		strcpy(lease.mark.boot_id, "first");
		expect_number(row->name, turn_judge(&(struct turn_progress){0}, &evidence, 1).state,
		              row->state);
	}
}

TEST(a_rollback_is_believed_only_once_the_node_could_have_told_of_a_boot)
{
	AUTO(pod_free) struct pod *mirror = mirror_from("old", 200, RESTARTED);
	struct turn_lease lease = marked_lease();
	const struct turn_evidence evidence = {.lease = &lease, .mirror = mirror, .boot_id = "first"};
	struct turn_progress progress = {0};

	strcpy(lease.mark.boot_id, "first");
	assert_int_equal(turn_judge(&progress, &evidence, 1).look_again_at, 1 + TURN_DURATION);
	assert_int_equal(turn_judge(&progress, &evidence, TURN_DURATION).state, TURN_RUNNING);
	assert_int_equal(turn_judge(&progress, &evidence, 1 + TURN_DURATION).state, TURN_ROLLED_BACK);
}

TEST(the_other_lease_of_a_shared_turn)
{
	/* We are b_1. The turn was marked so many seconds ago by the Lease, and we have known it for `age`.
	 */
	static const struct {
		const char *name;
		struct turn_lease lease;
		bool is_over;
		int since, age;
		enum sibling_turn sibling;
		bool has_stalled_us, may_have_upset_us;
	} rows[] = {
	        {"free", {HELD("")}, .sibling = SIBLING_TO_TAKE},
	        {"ours", {HELD("b_1")}, .sibling = SIBLING_CLEAR},
	        {"another's, unmarked", {HELD("a_1")}, .sibling = SIBLING_BUSY},
	        {"another's, just marked",
	         {MARKED("a_1")},
	         .sibling = SIBLING_BUSY,
	         .may_have_upset_us = true},
	        {"another's, for some time", {MARKED("a_1")}, .age = 30, .sibling = SIBLING_BUSY},
	        {"another's, stuck", {MARKED("a_1")}, .since = 999, .sibling = SIBLING_BUSY},
	        {"another's, over", {MARKED("a_1")}, true, .sibling = SIBLING_TO_TAKE},
	        {"our node's", {MARKED("b_0")}, .since = 60, .sibling = SIBLING_BUSY, .has_stalled_us = true},
	        {"our node's, over",
	         {MARKED("b_0")},
	         true,
	         .sibling = SIBLING_TO_TAKE,
	         .has_stalled_us = true},
	        {"our node's, stuck", {MARKED("b_0")}, .since = 180, .sibling = SIBLING_CLEAR},
	        {"our node's, by a clock that was set back",
	         {MARKED("b_0")},
	         .since = -999,
	         .age = 180,
	         .sibling = SIBLING_CLEAR},
	        {"our node's reservation",
	         {MARKED("b_0", .is_reservation = true)},
	         true,
	         .sibling = SIBLING_TO_TAKE},
	};
	const struct turn_holder self = {"b_1"};
	const msec_t now = SECONDS(10000);

	ARRAY_FOREACH (row, ROWS(rows)) {
		struct turn_view view = {
		        .written = row->lease, .ended = row->lease, .age = SECONDS(row->age)};

		view.written.since = now - SECONDS(row->since);
		if (row->is_over)
			turn_end(&view.ended, TURN_LAPSED);
		expect_number(row->name, turn_judge_sibling(&view, &self, now), row->sibling);
		expect_number(row->name, turn_has_stalled_our_api_server(&view, &self, now),
		              row->has_stalled_us);
		expect_number(row->name, turn_may_have_upset_us(&view, &self, now), row->may_have_upset_us);
	}
}

TEST(the_oldest_failure_makes_room)
{
	struct turn_lease lease = {0};

	for (int i = 0; i <= MOST_FAILED_CHANGES; i++) {
		const struct failed_change failure = {.holder = {"a_1"},
		                                      .change = {.exact = {{(char)('a' + i)}}}};

		/* The same change takes one place, however often it fails. */
		turn_add_failure(&lease, &failure);
		turn_add_failure(&lease, &failure);
	}
	assert_int_equal(lease.failure.change.exact.hex[0], 'a' + MOST_FAILED_CHANGES);
	assert_int_equal(lease.failures[MOST_FAILED_CHANGES - 1].change.exact.hex[0], 'b');
}

static struct turn_lease parse(const struct buffer *text)
{
	AUTO(document_clear) struct document document = {0};
	struct error err = {0};

	assert_int_equal(document_parse_json(text, &document, &err), 0);
	return turn_lease_parse(document.root);
}

TEST(a_lease_is_read_as_it_was_written)
{
	AUTO(json_writer_clear) struct json_writer first = {0};
	AUTO(json_writer_clear) struct json_writer second = {0};
	struct turn_lease lease = marked_lease();

	lease.since = SECONDS(1000);
	lease.mark.manifest = lease.mark.change.exact = lease.mark.change.shape = digest_of(&first.out);
	lease.mark.replaced_started = lease.mark.read_after = 1234;
	lease.mark.on_trial = true;
	lease.mark.is_reservation = true;
	strcpy(lease.mark.boot_id, "boot");
	turn_add_failure(&lease, &(struct failed_change){.holder = {"c_1"}, .reason = "\xc2\x9b[2J\n\xff"});
	turn_note_failure(&lease, "a \"reason\"");
	turn_lease_format(&lease, "name", &first);

	const struct turn_lease read = parse(&first.out);
	turn_lease_format(&read, "name", &second);
	assert_string_equal(second.out.data, first.out.data);
	assert_string_equal(read.failures[1].reason, "?"
	                                             "?[2J?"
	                                             "?");

	/* An admin has put another holder in, and left the annotations. */
	memcpy(strstr(strstr(first.out.data, "holderIdentity"), "a_1"), "b", 1);
	assert_false(parse(&first.out).mark.is_set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_marked_turn_ends_only_on_evidence),
	        cmocka_unit_test(a_trial_that_was_left_long_ago_is_not_waited_out),
	        cmocka_unit_test(an_unmarked_turn_lapses_by_our_own_clock),
	        cmocka_unit_test(a_lapse_of_the_pod_starts_the_count_again),
	        cmocka_unit_test(the_next_step),
	        cmocka_unit_test(what_the_end_of_a_turn_says_of_its_change),
	        cmocka_unit_test(a_reboot_ends_a_turn_and_blames_no_change),
	        cmocka_unit_test(a_rollback_is_believed_only_once_the_node_could_have_told_of_a_boot),
	        cmocka_unit_test(the_other_lease_of_a_shared_turn),
	        cmocka_unit_test(the_oldest_failure_makes_room),
	        cmocka_unit_test(a_lease_is_read_as_it_was_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
