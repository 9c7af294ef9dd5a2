#include "guard/codec/document.h"

#include <sys/param.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/yaml.h"

#define JSON_SPACE " \t\r\n"

struct source {
	FILE *input;
	size_t total;
	char chunk[65536 + 1];
	size_t size, used;
};

static int refill(struct source *source, struct error *err)
{
	source->used = 0;
	if (input_read(source->input, source->chunk, sizeof source->chunk - 1, &source->size, err) < 0)
		return -1;
	source->chunk[source->size] = '\0';
	source->total += source->size;
	return source->total > LIMIT_STREAM ? fail_too_large(err, "the input", LIMIT_STREAM) : 0;
}

static int read_for_yaml(void *context, char *data, size_t size, size_t *got, struct error *err)
{
	struct source *source = context;

	if (source->used == source->size && refill(source, err) < 0)
		return -1;
	*got = MIN(size, source->size - source->used);
	memcpy(data, source->chunk + source->used, *got);
	source->used += *got;
	return 0;
}

/* All else goes to libyaml, which also decodes UTF-16. JSON does not, as libyaml rejects escaped emoji. */
static bool looks_like_json(const char *text)
{
	text = after_prefix(text, "\ufeff") ?: text;
	text += strspn(text, JSON_SPACE);
	return *text == '{' && text[1 + strspn(text + 1, JSON_SPACE)] == '"';
}

int documents_read(FILE *input, const struct json_handler *handler, struct syntax *syntax, struct error *err)
{
	AUTO(json_stream_reset) struct json_stream stream = {.handler = *handler, .keys = JSON_KEYS_UNIQUE};
	struct source source = {.input = input};

	if (refill(&source, err) < 0)
		return -1;
	*syntax = (struct syntax){.yaml = !looks_like_json(source.chunk)};
	if (syntax->yaml) {
		struct yaml_input yaml = {.read = read_for_yaml, .context = &source};

		stream.keys = JSON_KEYS_MERGED;
		return yaml_to_json(&yaml, &stream, err);
	}
	while (source.size > 0)
		if (json_stream_feed(&stream, source.chunk, source.size, err) < 0 || refill(&source, err) < 0)
			return -1;
	return json_stream_finish(&stream, err);
}

static int take_only(void *context, struct document *document, struct error *err)
{
	struct document *only = context;

	if (only->root)
		return fail(err, FAILURE_INPUT,
		            "line %u: a second document begins, but there must be only one",
		            document->root->line);
	*only = TAKE(*document);
	return 0;
}

static int hand_over(struct document *only, struct document *document, struct error *err)
{
	if (!only->root)
		return fail(err, FAILURE_INPUT, "it is empty");
	*document = TAKE(*only);
	return 0;
}

int document_parse(const struct buffer *text, struct document *document, struct syntax *syntax,
                   struct error *err)
{
	AUTO(close_stream) FILE *input = fmemopen((char *)buffer_text(text), text->size, "r");
	AUTO(document_clear) struct document only = {0};
	const struct json_handler handler = {.document = take_only, .context = &only};
	struct syntax unwanted;

	syntax = syntax ?: &unwanted;
	if (!input)
		return fail_errno(err, FAILURE_GENERAL, "cannot read from memory");
	if (documents_read(input, &handler, syntax, err) < 0)
		return -1;
	syntax->empty = !only.root;
	return hand_over(&only, document, err);
}

int document_parse_json(const struct buffer *text, struct document *document, struct error *err)
{
	AUTO(document_clear) struct document only = {0};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {.document = take_only, .context = &only},
	                             .keys = JSON_KEYS_UNIQUE};

	if (json_stream_feed(&stream, buffer_text(text), text->size, err) < 0 ||
	    json_stream_finish(&stream, err) < 0)
		return -1;
	return hand_over(&only, document, err);
}
