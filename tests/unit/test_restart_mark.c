/* The restart mark, and the text that goes live with it. */
#include "support.h"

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
	        cmocka_unit_test(what_goes_live),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
