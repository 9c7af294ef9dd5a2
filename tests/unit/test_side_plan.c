#include "support.h"

#include "guard/policy/change/side_plan.h"
#include "snapshots.h"

#define PATH "/etc/policy.yaml"

/* A content is one letter, and "K" is an EncryptionConfiguration. '-' is no file. */
struct row {
	const char *name;
	/* The file under revisions 1, 2 and 3, or NULL if it is not listed. 3 is live, and ours. */
	const char *listed;
	/* A commit for revision 4 was interrupted before its manifest. */
	bool interrupted;
	char on_host;
	/* Revision 4 is installed with this content, or with '=' without naming the file. */
	char install;
	int64_t roll_back_to;

	/* What happens to the file, and what the list says of each revision afterwards. */
	const char *action, *afterwards;

	bool keys_go_back;
	/* The content with which another live pod has the file, if one does. */
	char others;
};

static void text_of(char letter, struct buffer *text)
{
	buffer_printf(text, "kind: %c", letter);
	if (letter == 'K')
		buffer_puts(text, "\nkind: EncryptionConfiguration");
}

static struct file_state state_of(char letter)
{
	AUTO(buffer_clear) struct buffer text = {0};

	if (letter == '-')
		return (struct file_state){0};
	text_of(letter, &text);
	return (struct file_state){.digest = digest_of(&text), .mode = PLAIN_FILE_MODE};
}

static char letter_of(const struct file_state *state)
{
	for (const char *letter = "abcxK-"; *letter; letter++) {
		const struct file_state known = state_of(*letter);

		if (file_state_equal(state, &known))
			return *letter;
	}
	return '?';
}

static void prepare(const struct row *row, struct snapshot *snapshot)
{
	struct host_file actual = {.path = xstrdup(PATH), .state = state_of(row->on_host)};

	snapshot_from(&(struct node_text){.disk = "1 2 3", .record = "1 2<1 3<2", .last = 3, .live = "3"},
	              snapshot);
	if (row->on_host != '-')
		text_of(row->on_host, &actual.text);
	if (row->others)
		ARRAY_APPEND(actual.holders, (struct side_holder){.pod = xstrdup("other"),
		                                                  .digest = state_of(row->others).digest});
	ARRAY_APPEND(snapshot->host_files, actual);
	if (!row->listed)
		return;

	struct side_file file = {
	        .path = xstrdup(PATH), .unsettled = row->interrupted, .current = state_of(row->listed[2])};
	for (int revision = 1; revision <= 3; revision++)
		side_file_set_state(&file, revision, state_of(row->listed[revision - 1]));
	ARRAY_APPEND(snapshot->side_files, file);
	snapshot->side_files.target = row->interrupted ? 4 : 3;
}

static void check(const struct row *row)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	AUTO(side_plan_clear) struct side_plan plan = {0};
	AUTO(bundle_files_clear) struct bundle_files files = {0};
	AUTO(strings_clear) struct strings warnings = {0};
	AUTO(buffer_clear) struct buffer action = {0}, afterwards = {0};
	struct side_request request = {.revision = 4, .files = &files, .saved_as = NO_REVISION};

	prepare(row, &snapshot);
	if (row->roll_back_to > 0) {
		request.revision = row->roll_back_to;
		request.is_rollback = true;
		request.keys_go_back = row->keys_go_back;
	} else if (row->install != '=') {
		ARRAY_APPEND(files, (struct bundle_file){.name = xstrdup(PATH)});
		text_of(row->install, &files.items[0].content);
	}
	assert_int_equal(side_plan_make(&snapshot, &request, &plan, &warnings, &(struct error){0}), 0);

	ARRAY_FOREACH (change, plan.changes)
		buffer_printf(&action, "%sput %c", change->to_save ? "save, " : "",
		              letter_of(&change->state));
	ARRAY_FOREACH (change, plan.withheld)
		buffer_printf(&action, "withhold %c", letter_of(&change->state));
	for (int revision = 1; side_file_state_in(plan.outcome.items, revision); revision++)
		buffer_printf(&afterwards, "%c", letter_of(side_file_state_in(plan.outcome.items, revision)));
	expect_text(row->name, buffer_text(&action), row->action);
	expect_text(row->name, buffer_text(&afterwards), row->afterwards);
}

TEST(what_an_install_does)
{
	static const struct row rows[] = {
	        {"a new file", NULL, .on_host = '-', .install = 'a', .action = "put a", .afterwards = "---a"},
	        {"a file that was there", NULL, .on_host = 'a', .install = 'b', .action = "put b",
	         .afterwards = "aaab"},
	        {"one that is right already", NULL, .on_host = 'a', .install = 'a', .action = "",
	         .afterwards = "aaaa"},
	        {"an edit becomes the rollback target", "-aa", .on_host = 'x', .install = 'b',
	         .action = "put b", .afterwards = "-axb"},
	        {"an edit in place is the change", "-aa", .on_host = 'x', .install = 'x', .action = "",
	         .afterwards = "-aax"},
	        {"replaced keys are saved", "-aK", .on_host = 'K', .install = 'b', .action = "save, put b",
	         .afterwards = "-aKb"},
	        {"one that is not named", "-ab", .on_host = 'x', .install = '=', .action = "",
	         .afterwards = "-abb"},
	        {"a rerun", "aaa", true, 'b', 'b', .action = "", .afterwards = "aaab"},
	        {"another install after a crash", "aaa", true, 'b', '=', .action = "save, put a",
	         .afterwards = "aaaa"},
	        {"new keys", NULL, .on_host = 'a', .install = 'K', .action = "put K", .afterwards = "aaaK"},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		check(row);
}

TEST(what_a_rollback_does)
{
	static const struct row rows[] = {
	        {"one step", "-ab", .on_host = 'b', .roll_back_to = 2, .action = "put a",
	         .afterwards = "-ab"},
	        {"to before the file", "-ab", .on_host = 'b', .roll_back_to = 1, .action = "put -",
	         .afterwards = "-ab"},
	        {"an edit is saved", "-ab", .on_host = 'x', .roll_back_to = 2, .action = "save, put a",
	         .afterwards = "-ab"},
	        {"no change between the two", "-aa", .on_host = 'x', .roll_back_to = 2, .action = "",
	         .afterwards = "-aa"},
	        {"a deleted file returns", "-ab", .on_host = '-', .roll_back_to = 2, .action = "put a",
	         .afterwards = "-ab"},
	        {"to the live one, after a crash", "aaa", true, 'b', .roll_back_to = 3,
	         .action = "save, put a", .afterwards = "aaa"},
	        {"keys go back if that is safe", "-aK", .on_host = 'K', .roll_back_to = 2,
	         .keys_go_back = true, .action = "save, put a", .afterwards = "-aK"},
	        {"or away", "--K", .on_host = 'K', .roll_back_to = 2, .keys_go_back = true,
	         .action = "save, put -", .afterwards = "--K"},
	        {"another pod's is not removed", "--a", .on_host = 'a', .others = 'b', .roll_back_to = 2,
	         .action = "withhold -", .afterwards = "--a"},
	        {"nor changed", "-ab", .on_host = 'b', .others = 'b', .roll_back_to = 2,
	         .action = "withhold a", .afterwards = "-ab"},
	        {"nor is what it wrote after us", "-ab", .on_host = 'c', .others = 'c', .roll_back_to = 2,
	         .action = "withhold a", .afterwards = "-ab"},
	        {"it may get its own back", "-ab", .on_host = 'b', .others = 'a', .roll_back_to = 2,
	         .action = "put a", .afterwards = "-ab"},
	        {"what it never had goes", "abc", .on_host = 'c', .others = 'a', .roll_back_to = 2,
	         .action = "put b", .afterwards = "abc"},
	        {"keys stay", "-aK", .on_host = 'K', .roll_back_to = 2, .action = "withhold a",
	         .afterwards = "-aK"},
	        {"and are not removed", "--K", .on_host = 'K', .roll_back_to = 2, .action = "withhold -",
	         .afterwards = "--K"},
	        {"not even after a crash", "aaa", true, 'K', .roll_back_to = 3, .action = "withhold a",
	         .afterwards = "aaa"},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		check(row);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(what_an_install_does),
	                                   cmocka_unit_test(what_a_rollback_does)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
