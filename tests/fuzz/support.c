#include "support.h"

#include <stdio.h>
#include <sys/param.h>

#include "guard/codec/document.h"
#include "guard/codec/json_write.h"
#include "guard/policy/guard/installer.h"
#include "guard/policy/pods/health.h"

void broken(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

struct buffer buffer_of(const uint8_t *data, size_t size)
{
	struct buffer copy = {0};

	buffer_append(&copy, data, size);
	return copy;
}

int feed_whole(struct json_stream *stream, const struct buffer *text, struct error *err)
{
	return json_stream_feed(stream, text->data, text->size, err) < 0 ? -1
	                                                                 : json_stream_finish(stream, err);
}

int feed_in_pieces(struct json_stream *stream, const struct buffer *text, struct error *err)
{
	for (size_t at = 0, size; at < text->size; at += size) {
		size = MIN(1 + ((unsigned char)text->data[at] * at + text->size) % 13, text->size - at);
		/* In memory of its own, so that ASan sees a read past either end. */
		AUTO_FREE char *piece = memcpy(xrealloc(NULL, size), text->data + at, size);

		if (json_stream_feed(stream, piece, size, err) < 0)
			return -1;
	}
	return json_stream_finish(stream, err);
}

void require_refusal(const struct error *err)
{
	REQUIRE(err->code == FAILURE_INPUT && err->message[0]);
}

static bool is_utf8(const char *text, size_t size)
{
	uint32_t character;

	for (size_t at = 0, width; at < size; at += width)
		if (!(width = utf8_decode(text + at, size - at, &character)))
			return false;
	return true;
}

/* The writer replaces malformed bytes, so only well-formed text can come back as it was. */
static bool all_utf8(const struct value *value)
{
	VALUE_FOREACH (child, value)
		if (!all_utf8(child) || (child->key && !is_utf8(child->key, strlen(child->key))))
			return false;
	return is_utf8(value->text, value->size);
}

static void require_same(const struct value *a, const struct value *b)
{
	REQUIRE(a->type == b->type && a->size == b->size);
	REQUIRE(!a->text || memcmp(a->text, b->text, a->size + 1) == 0);
	for (a = a->first, b = b->first; a || b; a = a->next, b = b->next) {
		REQUIRE(a && b && streq(a->key, b->key));
		require_same(a, b);
	}
}

void require_round_trip(const struct value *value)
{
	AUTO(json_writer_clear) struct json_writer writer = {0};
	AUTO(document_clear) struct document copy = {0};
	struct error err = {0};

	json_put_value(&writer, NULL, value);
	REQUIRE(is_utf8(writer.out.data, writer.out.size));
	if (!all_utf8(value))
		return;
	if (document_parse_json(&writer.out, &copy, &err) == 0)
		require_same(value, copy.root);
	else
		REQUIRE(err.past_limit); /* indentation adds bytes */
}

void describe_verdicts(const struct pod *pod, struct buffer *out)
{
	const struct claim claim = {.revision = 7};

	REQUIRE(pod->name && pod->namespace);
	buffer_printf(out, "%s/%s: ", pod->namespace, pod->name);
	buffer_puts(out, installer_verdict_name(installer_judge(&claim, pod, out)));
	buffer_puts(out, health_name(health_judge(pod, out)));

	bool terminated = installer_terminated(pod, out);
	ARRAY_FOREACH (container, pod->containers)
		REQUIRE(!terminated || container->state != CONTAINER_RUNNING);
}
