#include "support.h"

struct row {
	const char *text, *result;
};

TEST(scalars_are_typed_as_kubernetes_types_them)
{
	static const struct row rows[] = {
	        {"", "null"},
	        {"~", "null"},
	        {"NULL", "null"},
	        {"nULL", "'nULL'"},
	        {"yes", "true"},
	        {"On", "true"},
	        {"y", "true"},
	        {"N", "false"},
	        {"OFF", "false"},
	        {"tRUE", "'tRUE'"},
	        {"'yes'", "'yes'"},
	        {"\"7\"", "'7'"},
	        {"-7", "-7"},
	        {"+7", "7"},
	        {"0644", "420"},
	        {"0o17", "15"},
	        {"0x1F", "31"},
	        {"0b101", "5"},
	        {"1_000", "1000"},
	        {"089", "89"},
	        {"0.1", "0.1"},
	        {".5", "0.5"},
	        {"1e3", "1000"},
	        {"9007199254740993", "9007199254740993"},
	        {"1.2.3", "'1.2.3'"},
	        {"100m", "'100m'"},
	        {"0x", "'0x'"},
	        {"12:30", "'12:30'"},
	        {"_1", "'_1'"},
	        {"+", "'+'"},
	        {".", "'.'"},
	        {"2001-01-01", "'2001-01-01'"},
	        {"!!str 7", "'7'"},
	        {"!!int '7'", "7"},
	        {"! yes", "'yes'"},
	        {"|\n  7\n", "'7\n'"},
	        {">-\n  a\n  b", "'a b'"},
	        {"'it''s'", "'it's'"},
	        {"\"\\t\\U0001F600\"", "'\t😀'"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *text = xformat("a: %s", row->text),
		               *expected = xformat("{a:%s}", row->result);
		AUTO_FREE char *result = read_compact(text);

		expect_text(row->text, result, expected);
	}
}

TEST(anchors_and_keys)
{
	static const struct row rows[] = {
	        {"a: &x 1\nb: *x", "{a:1,b:1}"},
	        {"a: &x [1, &z {k: v}]\nb: [*x, *z]", "{a:[1,{k:'v'}],b:[[1,{k:'v'}],{k:'v'}]}"},
	        {"a: &x 1\nb: &x 2\nc: *x", "{a:1,b:2,c:2}"},
	        {"a: &x k\n*x : 1", "{a:'k',k:1}"},
	        {"&x a: 1\nb: *x", "{a:1,b:'a'}"},
	        {"80: a\ntrue: b", "{80:'a',true:'b'}"},
	        {"---\n---\na: 1\n---\n# nothing\n", "{a:1}"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *result = read_compact(row->text);

		expect_text(row->text, result, row->result);
	}
}

TEST(merges)
{
	static const struct row rows[] = {
	        {"{<<: *one}", "1"},
	        {"{<<: *one, k: own}", "own"},
	        {"{k: own, <<: *one}", "own"},
	        {"{<<: [*one, *two]}", "1"},
	        {"{<<: [{other: 0}, *two, *one]}", "2"},
	        {"{<<: {<<: *two}}", "2"},
	        {"{<<: *one, k: null}", NULL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(document_clear) struct document document = {0};

		buffer_printf(&text, "one: &one {k: 1}\ntwo: &two {k: 2}\nmerged: %s", row->text);
		expect_number(row->text, document_parse(&text, &document, NULL, &(struct error){0}), 0);
		expect_text(row->text, value_text(value_get(document.root, "merged"), "k"), row->result);
		assert_null(value_get(value_get(document.root, "merged"), "<<"));
	}
}

TEST(mistakes_are_refused_with_their_line)
{
	static const struct row rows[] = {
	        {"a: 1\nb: *nowhere", "line 2: "},
	        {"a: 1\nb: &x [*x]", "line 2: "},
	        {"a: &x 1\n---\nb: *x", "line 3: "},
	        {"a: 1\n<<: 2", "line 2: "},
	        {"a: 1\n[k]: 2", "line 2: "},
	        {"a: |\n  one\n  two\na: 2", "line 4: "},
	        {"a: &x\n  k: 1\n  l: 2\nb: *x\nb: 1", "line 5: "},
	        {"a:\n\tb: 1", "line 2: "},
	        {"a: 1\n b: 2", "line 2: "},
	        {"a: 1\n---\nb: 2", "line 3: "},
	        {"# a list\n- 1", "line 2: "},
	        {"# nothing", "empty"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *result = read_compact(row->text);

		expect_part(row->text, result, row->result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(scalars_are_typed_as_kubernetes_types_them),
	        cmocka_unit_test(anchors_and_keys),
	        cmocka_unit_test(merges),
	        cmocka_unit_test(mistakes_are_refused_with_their_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
