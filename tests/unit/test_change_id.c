/* Which edits on two nodes count as the same change. */
#include "snapshots.h"
#include "support.h"

#include "guard/model/restart_mark.h"
#include "guard/policy/change/change_id.h"

static void read_manifest(const char *arguments, struct manifest *manifest)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct error err = {0};

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: etcd}\nspec: {containers: [{args: [etcd, %s]}]}",
	        arguments);
	if (manifest_parse(&text, manifest, &err) < 0)
		fail_msg("%s", err.message);
}

struct edit {
	const char *before, *after;
};

static struct change_id id_of(struct edit edit, const char *node)
{
	AUTO(manifest_clear) struct manifest before = {0};
	AUTO(manifest_clear) struct manifest after = {0};

	read_manifest(edit.before, &before);
	read_manifest(edit.after, &after);
	return change_id_of_edit(&before, &after, NULL, node);
}

TEST(edits_on_two_nodes)
{
	static const struct {
		const char *name;
		struct edit on_cp1, on_cp2;
		bool same, alike;
	} rows[] = {
	        {"among other flags", {"--id=1", "--id=1, --x=1"}, {"--id=2", "--x=1, --id=2"}, true, true},
	        {"with the node's name", {"", "--dir=/var/cp1"}, {"", "--dir=/var/cp2"}, true, true},
	        {"with its address",
	         {"", "'--url=https://10.0.0.1:2379'"},
	         {"", "'--url=https://10.0.0.2:2379'"},
	         true,
	         true},
	        {"with its IPv6 address",
	         {"", "'--url=https://[fd00::1]:2379'"},
	         {"", "'--url=https://[fd00::2]:2379'"},
	         true,
	         true},
	        {"another port",
	         {"", "'--url=https://10.0.0.1:2379'"},
	         {"", "'--url=https://10.0.0.2:2380'"},
	         false,
	         true},
	        {"another value", {"--x=1", "--x=2"}, {"--x=1", "--x=3"}, false, true},
	        {"the reverse", {"--x=1", "--x=2"}, {"--x=2", "--x=1"}, false, true},
	        {"another flag", {"", "--x=1"}, {"", "--y=1"}, false, false},
	        {"one flag more", {"", "--x=1"}, {"", "--x=1, --y=1"}, false, false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct change_id first = id_of(row->on_cp1, "cp1"), second = id_of(row->on_cp2, "cp2");

		expect_number(row->name, digest_equal(&first.exact, &second.exact), row->same);
		expect_number(row->name, digest_equal(&first.shape, &second.shape), row->alike);
	}
}

/* A change to nothing but the restart mark and, unless `content` is NULL, a side file. */
static struct change_id id_of_marking(const char *mark, const char *content)
{
	AUTO(manifest_clear) struct manifest before = {0}, after = {0};
	AUTO(buffer_clear) struct buffer plain = {0}, marked = {0}, file_text = {0};

	manifest_text_of("etcd", 1, 0, &plain);
	assert_int_equal(manifest_parse(&plain, &before, &(struct error){0}), 0);
	restart_mark_set(&plain, &before, mark, &marked);
	assert_int_equal(manifest_parse(&marked, &after, &(struct error){0}), 0);
	if (!content)
		return change_id_of_edit(&before, &after, NULL, "cp1");

	buffer_puts(&file_text, content);
	struct bundle_file file = {.name = "/etc/audit.yaml", .content = file_text};
	return change_id_of_edit(&before, &after, &(struct bundle_files){.items = &file, .count = 1}, "cp1");
}

TEST(a_side_file_is_the_same_change_at_any_time)
{
	const struct change_id bad = id_of_marking("10:00", "bad"),
	                       repaired = id_of_marking("10:00", "repaired");

	assert_string_equal(bad.exact.hex, id_of_marking("10:05", "bad").exact.hex);
	assert_string_not_equal(bad.exact.hex, repaired.exact.hex);
	assert_string_equal(bad.shape.hex, repaired.shape.hex);
}

TEST(each_restart_is_a_change_of_its_own)
{
	const struct change_id first = id_of_marking("10:00", NULL), second = id_of_marking("10:05", NULL);

	assert_string_not_equal(first.exact.hex, second.exact.hex);
	assert_string_equal(first.shape.hex, second.shape.hex);
}

TEST(an_operators_revisions_are_not_alike)
{
	const struct change_id seven = change_id_of_revision(7), eight = change_id_of_revision(8);

	assert_string_equal(seven.exact.hex, change_id_of_revision(7).exact.hex);
	assert_false(digest_equal(&seven.exact, &eight.exact) || digest_equal(&seven.shape, &eight.shape));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(edits_on_two_nodes),
	        cmocka_unit_test(a_side_file_is_the_same_change_at_any_time),
	        cmocka_unit_test(each_restart_is_a_change_of_its_own),
	        cmocka_unit_test(an_operators_revisions_are_not_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
