/* YAML conversion, and the two readers of what people save: dumps of pods, and manifests. */
#include "guard/base/file.h"
#include "guard/model/manifest_compare.h"
#include "guard/model/pod_file.h"
#include "support.h"

static FILE *open_text(const struct buffer *text)
{
	FILE *input = fmemopen(text->data, text->size, "r");

	REQUIRE(input);
	return input;
}

static int check_document(void *context, struct document *document, struct error *err)
{
	(void)context, (void)err;
	require_round_trip(document->root);
	return 0;
}

static void check_conversion(const struct buffer *text)
{
	AUTO(close_stream) FILE *input = open_text(text);
	struct syntax syntax = {0};
	struct error err = {0};

	if (documents_read(input, &(struct json_handler){.document = check_document}, &syntax, &err) == 0)
		return;
	require_refusal(&err);
	/* The converter must never write JSON that the parser refuses. */
	REQUIRE(!syntax.yaml || !strstr(err.message, ": invalid JSON: ") ||
	        strstr(err.message, "a key holds a NUL") || strstr(err.message, "is given twice"));
}

static void judge(void *verdicts, struct pod **pod)
{
	describe_verdicts(*pod, verdicts);
}

static void check_dump(const struct buffer *text)
{
	AUTO(close_stream) FILE *input = open_text(text);
	AUTO(buffer_clear) struct buffer verdicts = {0};
	struct error err = {0};

	if (pod_file_read(input, &(struct pod_sink){.add = judge, .context = &verdicts}, &err) < 0)
		require_refusal(&err);
}

/* Rewriting a manifest must change nothing but its uid. */
static void check_manifest(const struct buffer *text)
{
	AUTO(manifest_clear) struct manifest original = {0}, rewritten = {0};
	AUTO(buffer_clear) struct buffer json = {0};
	struct error err = {0};

	if (manifest_parse(text, &original, &err) < 0) {
		require_refusal(&err);
		return;
	}
	bool valid = manifest_validate(&original, &err) == 0;
	if (!valid)
		require_refusal(&err);
	REQUIRE(manifest_same_pod(&original, &original));
	manifest_drop_uid(&original, &json);
	/* Malformed UTF-8, which only JSON lets through, is replaced. */
	if (strstr(json.data, "\\ufffd"))
		return;
	if (manifest_parse(&json, &rewritten, &err) < 0) {
		REQUIRE(err.past_limit);
		return;
	}
	REQUIRE(!rewritten.uid && manifest_same_pod(&original, &rewritten));
	REQUIRE(!valid || manifest_validate(&rewritten, &err) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size);

	check_conversion(&text);
	check_dump(&text);
	check_manifest(&text);
	return 0;
}
