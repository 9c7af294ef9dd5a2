/* The parts of the client checks that need no cluster. tests/e2e/checks has the rest. */
#include <poll.h>
#include <unistd.h>

#include "guard/base/loop.h"
#include "guard/base/signals.h"
#include "guard/check/leader.h"
#include "guard/check/verify.h"
#include "support.h"

TEST(where_the_api_server_listens)
{
	static const struct {
		const char *host_network, *command, *address;
	} rows[] = {
	        {"true", "kube-apiserver, --advertise-address=10.0.0.1", "127.0.0.1:6443"},
	        {"true", "kube-apiserver, --secure-port=443, --secure-port, '8443'", "127.0.0.1:8443"},
	        {"true", "kube-apiserver, '--bind-address=::'", "127.0.0.1:6443"},
	        {"true", "kube-apiserver, --bind-address=10.0.0.1", "10.0.0.1:6443"},
	        {"true", "kube-apiserver, '--bind-address=fd00::1'", "[fd00::1]:6443"},
	        {"true", "/go-runner, /bin/kube-apiserver, --secure-port=443", "127.0.0.1:443"},
	        {"true", "kube-apiserver, --bind-address=$(POD_IP)", NULL},
	        {"true", "kube-apiserver, --bind-address=elsewhere.invalid", NULL},
	        {"true", "kube-apiserver, --secure-port=65536", NULL},
	        {"true", "kube-apiserver, --secure-port=0", NULL},
	        {"true", "sh, -c, exec kube-apiserver --secure-port=443", NULL},
	        {"true", "etcd", NULL},
	        {"false", "kube-apiserver", NULL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(manifest_clear) struct manifest manifest = {0};
		struct error err = {0};

		buffer_printf(
		        &text,
		        "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-apiserver}\nspec: {hostNetwork: %s, containers: [{name: main, command: [%s]}]}\n",
		        row->host_network, row->command);
		assert_int_equal(manifest_parse(&text, &manifest, &err), 0);

		AUTO(component_clear) struct component component = component_of(&manifest);
		AUTO_FREE char *address = api_server_address(&component);
		expect_text(row->command, text_or(address, "unknown"), text_or(row->address, "unknown"));
	}
}

/* Times are in seconds. The container has started at 100, it is 130 now, and a Lease lasts for 15. */
TEST(who_leads)
{
	static const struct {
		const char *name, *holder;
		int acquired, renewed;
		bool seen_renewing, start_is_unknown;
		enum leadership expected;
	} rows[] = {
	        {"the new process", "cp1_new", 116, 129, .expected = LEADERSHIP_OURS},
	        {"the same, by the API server alone", "cp1_new", 116, 129, false, true, LEADERSHIP_OURS},
	        {"a released Lease", NULL, 116, 129, .expected = LEADERSHIP_NOBODY},
	        {"the old process", "cp1_old", 10, 129, .expected = LEADERSHIP_NOBODY},
	        {"the same, by the API server alone", "cp1_old", 10, 129, true, true, LEADERSHIP_NOBODY},
	        {"a process that was not restarted", "cp1_old", 101, 129, .expected = LEADERSHIP_OURS},
	        {"a new process that has stopped renewing", "cp1_new", 105, 110,
	         .expected = LEADERSHIP_NOBODY},
	        {"another node", "cp2_x", 10, 129, .expected = LEADERSHIP_STANDBY},
	        {"a node whose name starts with ours", "cp10_x", 116, 129, .expected = LEADERSHIP_STANDBY},
	        {"another node that has died", "cp2_x", 10, 110, .expected = LEADERSHIP_NOBODY},
	        {"a node whose clock is behind", "cp2_x", 10, 50, true, .expected = LEADERSHIP_STANDBY},
	        {"a dead node whose clock was ahead", "cp2_x", 10, 500, .expected = LEADERSHIP_NOBODY},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct leader_evidence evidence = {
		        .lease = {row->holder, SECONDS(row->acquired), SECONDS(row->renewed), SECONDS(15)},
		        .before = {.holder = "cp1_old", .renewed = SECONDS(500)},
		        .host_name = "cp1",
		        .started = row->start_is_unknown ? 0 : SECONDS(100),
		        .seen_renewing = row->seen_renewing,
		        .now = SECONDS(130),
		};

		expect_number(row->name, leadership_of(&evidence), row->expected);
	}
}

TEST(the_lease_of_a_process_that_has_crashed_does_not_count)
{
	const struct leader_evidence evidence = {
	        .lease = {"cp1_new", SECONDS(116), SECONDS(118), SECONDS(15)},
	        .host_name = "cp1",
	        .started = SECONDS(120),
	        .now = SECONDS(121),
	};

	assert_int_equal(leadership_of(&evidence), LEADERSHIP_NOBODY);
}

TEST(a_baseline_survives_being_stored)
{
	AUTO(checks_clear) struct checks checks = {0};
	AUTO(baseline_clear)
	struct baseline written = {.kube_system_uid = "u", .leader = "cp1_\"", .leader_renewed = 7};
	AUTO(baseline_clear) struct baseline read = {0};
	AUTO(json_writer_clear) struct json_writer first = {0};
	AUTO(json_writer_clear) struct json_writer second = {0};
	AUTO(document_clear) struct document document = {0};
	struct error err = {0};

	checks_add(&checks, "a", CHECK_PASSED, "fine");
	checks_add(&checks, "b", CHECK_FAILED, "broken");
	checks_add(&checks, "b", CHECK_PASSED, "fine");
	checks_set_subject(&checks, "kubelet");
	checks_add(&checks, "c", CHECK_NOT_SEEN, "forbidden");
	checks_add(&checks, "d", CHECK_SKIPPED, "skipped");
	baseline_note(&written, &checks);
	strings_add(&written.token_key_ids, "key");

	baseline_write_json(&written, &first, NULL);
	assert_int_equal(document_parse_json(&first.out, &document, &err), 0);
	assert_int_equal(baseline_parse(document.root, &read, &err), 0);
	baseline_write_json(&read, &second, NULL);
	assert_string_equal(first.out.data, second.out.data);

	assert_true(baseline_has_passed(&read, "a", NULL) && baseline_has_passed(&read, "b", "kubelet"));
	assert_int_equal(read.passed.count, 2);
	assert_true(strings_contain(&read.skipped, "d"));
}

TEST(a_damaged_baseline_is_an_error)
{
	static const char *const rows[] = {"{\"b\": 1}", "{\"b\": {\"passed\": [1]}}",
	                                   "{\"b\": {\"node_uid\": []}}"};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(document_clear) struct document document = {0};
		AUTO(baseline_clear) struct baseline baseline = {0};
		struct error err = {0};

		buffer_puts(&text, *row);
		assert_int_equal(document_parse_json(&text, &document, &err), 0);
		expect_number(*row, baseline_parse(value_get(document.root, "b"), &baseline, &err), -1);
	}
}

static const struct check *verify(const char *command, msec_t time, struct checks *checks)
{
	struct error err = {0};

	assert_int_equal(verify_check(command, deadline_in(time), checks, &err), 0);
	return &checks->list.items[0];
}

TEST(verify_quotes_the_last_line)
{
	static const struct {
		const char *command;
		enum check_result result;
		const char *ending;
	} rows[] = {
	        {"true", CHECK_PASSED, "has passed"},
	        {"cat; echo no input", CHECK_PASSED, ": no input"},
	        {"echo first; printf 'last\\r\\n\\n' >&2; exit 3", CHECK_FAILED, "exited with 3: last"},
	        {"printf 'a\\033[2Jb\\0c'; false", CHECK_FAILED, ": a\\x1b[2Jb c"},
	        {"seq 1000000; false", CHECK_FAILED, ": 1000000"},
	        {"printf %01000d 1; false", CHECK_FAILED, "000..."},
	        {"kill -9 $$", CHECK_FAILED, "exited with 137"},
	        {"-x 2>/dev/null", CHECK_FAILED, "exited with 127"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(checks_clear) struct checks checks = {0};
		const struct check *check = verify(row->command, MINUTES(1), &checks);

		expect_number(row->command, check->result, row->result);
		expect_part(row->command, check->reason, row->ending);
		assert_true(has_suffix(check->reason, row->ending) && strlen(check->reason) < 400);
	}
}

/* Each process of the command inherits the pipe, which therefore closes once all of them have ended. */
TEST(verify_leaves_no_process_behind)
{
	static const struct {
		const char *command;
		msec_t time;
		const char *reason;
	} rows[] = {
	        {"sleep 600 & sleep 600", 200, "was killed after"},
	        {"yes & yes", 200, "was killed after"},
	        {"sleep 600 &", MINUTES(1), "has passed"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(checks_clear) struct checks checks = {0};
		int ends[2];
		char byte;

		assert_int_equal(pipe(ends), 0);
		expect_part(row->command, verify(row->command, row->time, &checks)->reason, row->reason);
		close(ends[1]);
		assert_int_equal(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, MINUTES(1)), 1);
		assert_int_equal(read(ends[0], &byte, 1), 0);
		close(ends[0]);
	}
}

static int open_loop(void **state)
{
	struct error err = {0};

	(void)state;
	return signals_catch(&err) < 0 ? -1 : loop_open(&err);
}

static int close_loop(void **state)
{
	(void)state;
	loop_close();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(where_the_api_server_listens),
	        cmocka_unit_test(who_leads),
	        cmocka_unit_test(the_lease_of_a_process_that_has_crashed_does_not_count),
	        cmocka_unit_test(a_baseline_survives_being_stored),
	        cmocka_unit_test(a_damaged_baseline_is_an_error),
	        cmocka_unit_test(verify_quotes_the_last_line),
	        cmocka_unit_test(verify_leaves_no_process_behind),
	};

	return cmocka_run_group_tests(tests, open_loop, close_loop);
}
