#include "support.h"

#include "guard/base/limits.h"
#include "guard/codec/json_write.h"

static int note_item(void *context, const struct value *item, struct error *err)
{
	(void)err;
	append_compact(context, item);
	buffer_printf(context, "@%u ", item->line);
	return 0;
}

static int note_document(void *context, struct document *document, struct error *err)
{
	return note_item(context, document->root, err);
}

/* What the stream hands over, each with its line, and then its error. The first chunk has its own size. */
static char *transcribe(const char *text, size_t first, size_t others)
{
	struct buffer out = {0};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {note_item, note_document, &out}, .keys = JSON_KEYS_UNIQUE};
	struct error err;
	int result = 0;

	for (size_t size = first; *text && result == 0; text += size, size = strnlen(text, others))
		result = json_stream_feed(&stream, text, size, &err);
	buffer_puts(&out, result < 0 || json_stream_finish(&stream, &err) < 0 ? err.message : "end");
	return out.data;
}

/* Gives the transcript, having checked that no way to split the text changes it. */
static char *read_in_every_split(const char *text)
{
	char *whole = transcribe(text, strlen(text), 0);

	for (size_t first = 0; first < strlen(text); first++) {
		AUTO_FREE char *in_two = transcribe(text, first, SIZE_MAX / 2),
		               *by_bytes = transcribe(text, first, 1);

		expect_text(text, in_two, whole);
		expect_text(text, by_bytes, whole);
	}
	return whole;
}

/* Tables write ' for ". */
static char *read_row(const char *row)
{
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_puts(&text, row);
	buffer_replace_all(&text, "'", "\"");
	return read_in_every_split(text.data);
}

TEST(framing_and_unescaping)
{
	static const struct {
		const char *text, *transcript;
	} rows[] = {
	        {"{}{}\n\r\n\t{ }\n", "{}@1 {}@1 {}@3 end"},
	        {"\ufeff{}", "{}@1 end"},
	        {"{'a':[0,-1.5e+3,true,false,null,[],{}]}", "{a:[0,-1.5e+3,true,false,null,[],{}]}@1 end"},
	        {"{'a':'}{][,\\''}{'b':'\\\\'}", "{a:'}{][,\"'}@1 {b:'\\'}@1 end"},
	        {"{'a':'\\/\\b\\f\\n\\r\\t'}", "{a:'/\b\f\n\r\t'}@1 end"},
	        {"{'\\u0061':'\\u00e9\\u20AC\\ud83d\\ude00é😀'}", "{a:'é€😀é😀'}@1 end"},
	        {"{'a':'\\ud83dx\\ude00'}", "{a:'\ufffdx\ufffd'}@1 end"},
	        /* Items come one by one, and only those at the top. */
	        {"{'items':[\n{'a':1},\n{'items':[{}]}\n],'b':2}\n{}",
	         "{a:1}@2 {items:[{}]}@3 {items:[],b:2}@1 {}@5 end"},
	        {"{'items' : [ ] }", "{items:[]}@1 end"},
	        {"{'items':null}", "{items:null}@1 end"},
	        {"{'a':'items','b':[{}]}", "{a:'items',b:[{}]}@1 end"},
	        {"{'x\\'items':[{}],'myitems':[{}]}", "{x\"items:[{}],myitems:[{}]}@1 end"},
	        {"{'a':{'items':[{}]}}", "{a:{items:[{}]}}@1 end"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *transcript = read_row(row->text);

		expect_text(row->text, transcript, row->transcript);
	}
}

TEST(malformed_text_is_refused_with_its_line)
{
	static const char *const rows[] = {
	        "\n{'a':[1 2]}",
	        "\n{'a':}",
	        "\n{'a':truX}",
	        "\n{'a':tru}",
	        "\n{'a' 1}",
	        "\n{'a':1,}",
	        "\n{,'a':1}",
	        "\n{'a':[1,]}",
	        "\n{a:1}",
	        "\n{1:1}",
	        "\n{'a':1 'b':2}",
	        "\n{'a'::1}",
	        "\n{'a':01}",
	        "\n{'a':1.}",
	        "\n{'a':-}",
	        "\n{'a':1e}",
	        "\n{'a':+1}",
	        "\n{'a':NaN}",
	        "\n{'a':'\\x'}",
	        "\n{'a':'\\u12'}",
	        "\n{'a':'\t'}",
	        "\n{'a':[}]",
	        "\n{'a'}",
	        "\n{'a':[1:2]}",
	        "\n[]",
	        "\n7",
	        "{}\n}",
	        "{}\n,{}",
	        "\n{'a':'",
	        "\n{'a':1",
	        "{'a':1,\n'a':2}",
	        "{'items':[\n{} {}]}",
	        "{'items':[{}\n,]}",
	        "{'items':[\n,{}]}",
	        "{'items':[\n1]}",
	        "{'items':[{}\n}}",
	        "{'items':[{}\n],'a':x}",
	        "{'items':[],\n'items':[]}",
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *transcript = read_row(*row);

		expect_part(*row, transcript, "line 2: ");
	}
}

TEST(every_cut_is_noticed)
{
	const char *whole = "{\"kind\":\"List\",\"items\":[{\"a\":\"}]}\\\"\"},{}],\"b\":{}}";

	for (int size = 1; whole[size]; size++) {
		AUTO_FREE char *text = xformat("%.*s", size, whole), *transcript = transcribe(text, 0, 7);

		expect_part(text, transcript, "truncated");
	}
}

TEST(nesting_is_read_up_to_the_limit)
{
	for (int depth = LIMIT_DEPTH; depth <= LIMIT_DEPTH + 1; depth++) {
		AUTO(buffer_clear) struct buffer text = {0};

		for (int i = 1; i < 2 * depth; i++)
			buffer_puts(&text, i < depth ? "{\"a\":" : i == depth ? "{}" : "}");
		AUTO_FREE char *transcript = transcribe(text.data, text.size, 0);
		expect_part("nesting", transcript, depth > LIMIT_DEPTH ? "limit" : "@1 end");
	}
}

TEST(any_text_survives_writing_and_reading)
{
	static const char *const pieces[] = {"a",    "\"",       "\\", "\\u0041", "\n", "\033",
	                                     "\177", "\xc2\x9b", "é",  "😀",       "}"};

	for (unsigned trial = 0, seed = 1; trial < 500; trial++) {
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(json_writer_clear) struct json_writer json = {0};

		for (int i = 0; i < 8; i++)
			buffer_puts(&text, RANDOM_OF(&seed, pieces));
		json_begin_object(&json, NULL);
		json_put_string(&json, text.data, text.data);
		json_end_object(&json);
		assert_null(strpbrk(json.out.data, "\033\177\x9b"));

		AUTO_FREE char *expected = xformat("{%s:'%s'}", text.data, text.data),
		               *read = read_compact(json.out.data);
		assert_string_equal(read, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(framing_and_unescaping),
	        cmocka_unit_test(malformed_text_is_refused_with_its_line),
	        cmocka_unit_test(every_cut_is_noticed),
	        cmocka_unit_test(nesting_is_read_up_to_the_limit),
	        cmocka_unit_test(any_text_survives_writing_and_reading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
