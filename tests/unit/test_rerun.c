/* The bytes that an operator's manifest gets, and whether its pod restarts. */
#include "support.h"

#include "guard/model/go_manifest.h"
#include "guard/policy/change/rerun.h"
#include "snapshots.h"

#define POD "apiVersion: v1\nkind: Pod\n"
#define HEAD "{\"kind\":\"Pod\",\"apiVersion\":\"v1\",\"metadata\":{\"name\":\"a\""
#define NO_SPEC "},\"spec\":{\"containers\":null},\"status\":{}}\n"

static void parse(const char *text, struct manifest *manifest)
{
	AUTO(buffer_clear) struct buffer buffer = {0};

	buffer_puts(&buffer, text);
	assert_int_equal(manifest_parse(&buffer, manifest, &(struct error){0}), 0);
}

/* test_go_manifests.py compares the rest with a real encoder. */
TEST(what_is_written)
{
	static const struct {
		const char *yaml, *json;
	} rows[] = {
	        {POD "metadata: {uid: u, creationTimestamp: null, name: a}", HEAD NO_SPEC},
	        {POD "metadata: {newer: [1, {b: /}], name: a}", HEAD ",\"newer\":[1,{\"b\":\"/\"}]" NO_SPEC},
	        {POD "metadata: {name: a, labels: {b: \"\\b\\f\\0\\e\", a: null}}",
	         HEAD ",\"labels\":{\"a\":\"\",\"b\":\"\\b\\f\\u0000\\u001b\"}" NO_SPEC},
	        {POD "metadata: {name: a, creationTimestamp: '2030-01-01T01:00:00+01:00'}",
	         HEAD ",\"creationTimestamp\":\"2030-01-01T00:00:00Z\"" NO_SPEC},
	        {POD "metadata: {name: a, labels: [b], finalizers: 1}",
	         HEAD ",\"labels\":[\"b\"],\"finalizers\":1" NO_SPEC},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest source = {0}, written = {0};
		AUTO(buffer_clear) struct buffer text = {0};

		parse(row->yaml, &source);
		go_manifest_write(&source, NULL, &text);
		expect_text(row->yaml, text.data, row->json);
		parse(text.data, &written);
		expect_number(row->yaml, go_manifest_is_made_from(&written, &source), true);
	}
}

TEST(go_drops_a_field_that_it_does_not_know_but_adds_none)
{
	AUTO(manifest_clear) struct manifest with = {0}, without = {0};

	parse(POD "metadata: {name: a, newer: 1}", &with);
	parse(POD "metadata: {name: a}", &without);
	assert_true(go_manifest_is_made_from(&without, &with));
	assert_false(go_manifest_is_made_from(&with, &without));
}

static void add_key(struct checksums *checksums, const char *content)
{
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_puts(&text, content);
	ARRAY_APPEND(*checksums,
	             (struct checksum){.path = xstrdup("secrets/s/key"), .digest = digest_of(&text)});
}

#define OURS .disk = "7", .record = "7", .last = 7

TEST(whether_the_pod_restarts)
{
	/* The revision to install is 7, and its one key holds "new". NULL is no such file. */
	static const struct {
		const char *name;
		struct node_text node;
		const char *on_disk, *recorded;
		enum rerun expected;
	} rows[] = {
	        {"a new node", {0}, NULL, NULL, RERUN_NONE},
	        {"another revision is live", {.disk = "6 7", .live = "6"}, "old", NULL, RERUN_NONE},
	        {"another manifest had the number", {.disk = "7~", .live = "7~"}, "old", NULL, RERUN_NONE},
	        {"a fallback", {OURS, .live = "7", .fell_back_from = 7}, "new", "new", RERUN_NONE},
	        {"a rerun", {OURS, .live = "7"}, "new", "new", RERUN_SAME},
	        {"a rerun over another's", {.disk = "7", .live = "7"}, "new", NULL, RERUN_SAME},
	        {"a damaged file", {OURS, .live = "7"}, "old", "new", RERUN_SAME},
	        {"a missing file", {OURS, .live = "7"}, NULL, "new", RERUN_SAME},
	        {"another has installed the new files", {OURS, .live = "7"}, "new", "old", RERUN_SAME},
	        {"other files than ours", {OURS, .live = "7"}, "old", "old", RERUN_OTHER_FILES},
	        {"other files than another's", {.disk = "7", .live = "7"}, "old", NULL, RERUN_OTHER_FILES},
	        {"one more file than another's", {.disk = "7", .live = "7"}, NULL, NULL, RERUN_OTHER_FILES},
	        {"other files, and no directory",
	         {.record = "7", .last = 7, .live = "7"},
	         NULL,
	         "old",
	         RERUN_OTHER_FILES},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {0};
		AUTO(bundle_clear) struct bundle bundle = {0};
		struct bundle_object secret = {.group = "secrets", .name = "s"};
		struct buffer text = {0}, content = {0};

		snapshot_from(&row->node, &snapshot);
		if (row->on_disk)
			add_key(&snapshot.examined.items[snapshot.examined.count - 1]->files, row->on_disk);
		if (row->recorded)
			add_key(&record_find(&snapshot.record, 7)->files, row->recorded);

		manifest_text_of("etcd", 7, 0, &text);
		assert_int_equal(bundle_read_plain(&bundle, &text, &(struct error){0}), 0);
		bundle.published = TAKE(bundle.main);
		buffer_puts(&content, "new");
		ARRAY_APPEND(secret.files, (struct bundle_file){.name = xstrdup("key"), .content = content});
		ARRAY_APPEND(bundle.objects, secret);
		expect_number(row->name, rerun_judge(&snapshot, 7, &bundle), row->expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_is_written),
	        cmocka_unit_test(go_drops_a_field_that_it_does_not_know_but_adds_none),
	        cmocka_unit_test(whether_the_pod_restarts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
