/* The restart mark, and the text that goes live with it. */
#include "support.h"

#include "guard/base/encoding.h"
#include "guard/model/restart_mark.h"
#include "guard/policy/change/change.h"

#define HEAD "apiVersion: v1\nkind: Pod\nmetadata:\n"
#define NAME "  name: etcd\n"
#define SPEC(image) "spec: {containers: [{name: main, image: " image "}]} # kept\n"
#define ANNOTATIONS "  annotations:\n"
#define MARK(time) "    " RESTART_ANNOTATION ": \"" time "\"\n"
#define NOW "2026-01-02T03:04:05Z"

static void read_bundle(const char *text, struct bundle *bundle)
{
	struct buffer copy = {0};
	struct error err = {0};

	buffer_puts(&copy, text);
	if (bundle_read_plain(bundle, &copy, &err) < 0)
		fail_msg("%s", err.message);
}

TEST(the_mark_keeps_every_other_byte)
{
	static const struct {
		const char *name, *metadata, *marked;
	} rows[] = {
	        {"no annotations", NAME, ANNOTATIONS MARK("new") NAME},
	        {"an empty mapping", NAME "  annotations: {}\n", NAME ANNOTATIONS MARK("new")},
	        {"null", "  annotations: null\n" NAME, ANNOTATIONS MARK("new") NAME},
	        {"no value", ANNOTATIONS NAME, ANNOTATIONS MARK("new") NAME},
	        {"others", ANNOTATIONS "    a: b\n" NAME, ANNOTATIONS MARK("new") "    a: b\n" NAME},
	        {"an old mark", ANNOTATIONS MARK("old") NAME, ANNOTATIONS MARK("new") NAME},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *text = xformat(HEAD "%s" SPEC("a"), row->metadata);
		AUTO_FREE char *expected = xformat(HEAD "%s" SPEC("a"), row->marked);
		AUTO(bundle_clear) struct bundle bundle = {0};
		AUTO(buffer_clear) struct buffer marked = {0};

		read_bundle(text, &bundle);
		restart_mark_set(&bundle.main_text, &bundle.main, "new", &marked);
		expect_text(row->name, marked.data, expected);
	}
}

#define TYPE "apiVersion: v1\nkind: Pod\n"
#define PAIR "\"" RESTART_ANNOTATION "\": \"new\""
#define JSON_TYPE "\"apiVersion\": \"v1\", \"kind\": \"Pod\""

static struct buffer saved_as(const char *text, const char *start, const char *newline, const char *encoding)
{
	AUTO(buffer_clear) struct buffer utf8 = {0};
	struct buffer saved = {0};

	buffer_printf(&utf8, "%s%s", start, text);
	buffer_replace_all(&utf8, "\n", newline);
	assert_true(encoding_convert(&utf8, "UTF-8", encoding, &saved));
	return saved;
}

static struct buffer with_mark(const struct buffer *text, const char *mark)
{
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct buffer marked = {0};
	struct error err = {0};

	if (manifest_parse(text, &manifest, &err) < 0)
		fail_msg("%s: %s", text->data, err.message);
	restart_mark_set(text, &manifest, mark, &marked);
	return marked;
}

TEST(any_layout_is_kept_however_it_is_saved)
{
	static const struct {
		const char *text, *marked;
	} rows[] = {
	        {HEAD NAME "  annotations: {a: b} # c\n", HEAD NAME "  annotations: {" PAIR ", a: b} # c\n"},
	        {HEAD NAME "  annotations: ~ # c\n", HEAD NAME "  annotations: # c\n" MARK("new")},
	        {HEAD NAME "  annotations:", HEAD NAME ANNOTATIONS "    " RESTART_ANNOTATION ": \"new\""},
	        {HEAD "  # \u00e9\U0001f600\n" NAME,
	         HEAD "  # \u00e9\U0001f600\n" ANNOTATIONS MARK("new") NAME},
	        {HEAD NAME "  'annotations':\n        a: b\n",
	         HEAD NAME "  'annotations':\n    " MARK("new") "        a: b\n"},
	        {HEAD NAME ANNOTATIONS "    " RESTART_ANNOTATION ": old # c\n",
	         HEAD NAME ANNOTATIONS "    " RESTART_ANNOTATION ": \"new\" # c\n"},
	        {HEAD ANNOTATIONS "    " RESTART_ANNOTATION ": |\n      old\n" NAME,
	         HEAD ANNOTATIONS MARK("new") NAME},
	        {"---\n" TYPE "metadata: {name: \u00e9}\n---\n[\n",
	         "---\n" TYPE "metadata: {\"annotations\": {" PAIR "}, name: \u00e9}\n---\n[\n"},
	        {TYPE "metadata: {name: a, annotations: {}}\n",
	         TYPE "metadata: {name: a, annotations: {" PAIR "}}\n"},
	        {TYPE "metadata: {name: a, annotations: null}\n",
	         TYPE "metadata: {name: a, annotations: {" PAIR "}}\n"},
	        {TYPE "metadata: &unused\n" NAME, TYPE "metadata: &unused\n" ANNOTATIONS MARK("new") NAME},
	        {HEAD NAME "  labels: &l {a: b}\n  annotations: *l\n",
	         HEAD NAME "  labels: &l {a: b}\n" ANNOTATIONS MARK("new") "    <<: *l\n"},
	        {HEAD NAME "  annotations: &l\n    a: b\n  labels: *l\n", HEAD NAME ANNOTATIONS
	         "   " RESTART_ANNOTATION ": \"new\"\n   <<: &l\n    a: b\n  labels: *l\n"},
	        {TYPE "metadata: {name: a, annotations: &l {a: b}, labels: *l}\n",
	         TYPE "metadata: {name: a, annotations: {" PAIR ", <<: &l {a: b}}, labels: *l}\n"},
	        {HEAD "  name: old\nmetadata:\n" NAME,
	         HEAD "  name: old\nmetadata:\n" ANNOTATIONS MARK("new") NAME},
	        {"{" JSON_TYPE ", \"metadata\": {\n\t\"name\": \"a\"\n}}",
	         "{" JSON_TYPE ", \"metadata\": {\n\t\"annotations\": {" PAIR "},\n\t\"name\": \"a\"\n}}"},
	};
	static const struct {
		const char *start, *newline, *encoding;
	} forms[] = {
	        {"", "\n", "UTF-8"},
	        {"", "\r\n", "UTF-8"},
	        {BYTE_ORDER_MARK, "\n", "UTF-8"},
	        {BYTE_ORDER_MARK, "\r\n", "UTF-16LE"},
	        {BYTE_ORDER_MARK, "\n", "UTF-16BE"},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		ARRAY_FOREACH (form, ROWS(forms)) {
			AUTO(buffer_clear)
			struct buffer text = {0}, expected = {0}, once = {0}, old = {0}, twice = {0};

			text = saved_as(row->text, form->start, form->newline, form->encoding);
			expected = saved_as(row->marked, form->start, form->newline, form->encoding);
			once = with_mark(&text, "new");
			old = with_mark(&text, "earlier");
			twice = with_mark(&old, "new");
			expect_text(row->text, once.data, expected.data);
			assert_true(buffer_equal(&once, &expected) && buffer_equal(&twice, &expected));
		}
}

TEST(annotations_that_come_by_a_merge_are_kept_as_json)
{
	AUTO(buffer_clear) struct buffer text = {0}, marked = {0};

	buffer_puts(&text, HEAD NAME "  <<: {annotations: {a: b}}\n");
	marked = with_mark(&text, "new");
	expect_part("the others", marked.data, "\"a\": \"b\"");
	expect_part("the mark", marked.data, "restarted-at\": \"new\"");
}

#define PLAIN(image) HEAD NAME SPEC(image)
#define MARKED(time, image)                                                                                  \
	HEAD ANNOTATIONS MARK(time)                                                                          \
	NAME SPEC(image)

TEST(what_goes_live)
{
	static const struct {
		const char *name, *live, *given;
		bool side_files_change;
		const char *result;
	} rows[] = {
	        {"a change", PLAIN("a"), PLAIN("b"), false, PLAIN("b")},
	        {"the original, after a restart", MARKED("old", "a"), PLAIN("a"), false, MARKED("old", "a")},
	        {"a change, after a restart", MARKED("old", "a"), PLAIN("b"), false, PLAIN("b")},
	        {"a mark of the admin's", MARKED("old", "a"), MARKED("own", "a"), false, MARKED("own", "a")},
	        {"only a side file", PLAIN("a"), PLAIN("a"), true, MARKED(NOW, "a")},
	        {"a side file, after a restart", MARKED("old", "a"), PLAIN("a"), true, MARKED(NOW, "a")},
	        {"two side files in one second", MARKED(NOW, "a"), PLAIN("a"), true,
	         MARKED("2026-01-02T03:04:06Z", "a")},
	        {"a side file and a change", PLAIN("a"), PLAIN("b"), true, PLAIN("b")},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(bundle_clear) struct bundle on_disk = {0}, given = {0};

		read_bundle(row->live, &on_disk);
		read_bundle(row->given, &given);

		const struct live_manifest live = {.manifest = on_disk.main};
		AUTO(buffer_clear)
		struct buffer text = apply_final_text(&live, &given, row->side_files_change, time_of(NOW));
		expect_text(row->name, text.data, row->result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_mark_keeps_every_other_byte),
	        cmocka_unit_test(any_layout_is_kept_however_it_is_saved),
	        cmocka_unit_test(annotations_that_come_by_a_merge_are_kept_as_json),
	        cmocka_unit_test(what_goes_live),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
