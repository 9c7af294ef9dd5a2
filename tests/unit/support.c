#include "support.h"

#include <inttypes.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/pod_parse.h"

void expect_text(const char *row, const char *actual, const char *expected)
{
	if (!streq(actual, expected))
		fail_msg("%s: got <%s>, expected <%s>", row, actual ?: "NULL", expected ?: "NULL");
}

void expect_part(const char *row, const char *actual, const char *part)
{
	if (!actual || !strstr(actual, part))
		fail_msg("%s: got <%s>, which lacks <%s>", row, actual ?: "NULL", part);
}

void expect_number(const char *row, int64_t actual, int64_t expected)
{
	if (actual != expected)
		fail_msg("%s: got %" PRId64 ", expected %" PRId64, row, actual, expected);
}

static struct pod *parse_pod(const struct buffer *text)
{
	AUTO(document_clear) struct document document = {0};
	struct pod *pod = NULL;
	struct error err;

	if (document_parse(text, &document, NULL, &err) < 0 || pod_parse(document.root, &pod, &err) < 0)
		fail_msg("%s: %s", text->data, err.message);
	return pod;
}

struct pod *pod_from(struct pod_text text)
{
	AUTO(buffer_clear) struct buffer yaml = {0};

	buffer_printf(&yaml,
	              "metadata: {<<: {name: pod, namespace: ns}, %s}\n"
	              "spec: {<<: {containers: [{name: main}]}, %s}\n"
	              "status: {%s}\n",
	              text.metadata ?: "", text.spec ?: "", text.status ?: "");
	return parse_pod(&yaml);
}

struct pod *pod_sample(const char *name)
{
	AUTO_FREE char *path = xformat("tests/data/pods/%s.json", name);
	AUTO(buffer_clear) struct buffer text = {0};
	struct error err;

	if (file_read(path, LIMIT_OBJECT, &text, &err) < 0)
		fail_msg("%s", err.message);
	return parse_pod(&text);
}

msec_t time_of(const char *timestamp)
{
	msec_t time = 0;

	assert_true(timestamp_parse(timestamp, &time));
	return time;
}

void append_compact(struct buffer *out, const struct value *value)
{
	if (value->type < VALUE_ARRAY) {
		buffer_printf(out, value->type == VALUE_STRING ? "'%s'" : "%s", value->text ?: "null");
		return;
	}
	buffer_puts(out, value->type == VALUE_ARRAY ? "[" : "{");
	VALUE_FOREACH (child, value) {
		if (value->type == VALUE_OBJECT)
			buffer_printf(out, "%s:", child->key);
		append_compact(out, child);
		buffer_puts(out, child->next ? "," : "");
	}
	buffer_puts(out, value->type == VALUE_ARRAY ? "]" : "}");
}

char *read_compact(const char *text)
{
	const struct buffer input = {.data = (char *)text, .size = strlen(text)};
	AUTO(document_clear) struct document document = {0};
	struct buffer out = {0};
	struct error err;

	if (document_parse(&input, &document, NULL, &err) < 0)
		return xstrdup(err.message);
	append_compact(&out, document.root);
	return out.data;
}

size_t random_below(unsigned *seed, size_t bound)
{
	return (size_t)rand_r(seed) % bound;
}

struct pod *random_pod(unsigned *seed, const char *name)
{
	static const char *const policies[] = {"Never", "OnFailure", "Always"};
	static const char *const phases[] = {"Pending", "Running", "Succeeded", "Failed", "Unknown"};
	static const char *const states[] = {
	        "", READY, MAIN(RUNS), MAIN(EXITED(0)), MAIN(EXITED(1)), MAIN(WAITS("CrashLoopBackOff"))};
	const char *phase = RANDOM_OF(seed, phases);
	AUTO_FREE char *metadata = xformat("name: %s, labels: {app: installer}", name);
	AUTO_FREE char *spec = xformat("nodeName: a, restartPolicy: %s", RANDOM_OF(seed, policies));
	AUTO_FREE char *status = xformat("phase: %s, %s", phase, RANDOM_OF(seed, states));

	return pod_from((struct pod_text){metadata, spec, status});
}

void shuffle(unsigned *seed, struct pod **pods, size_t count)
{
	for (; count > 1; count--) {
		struct pod **other = &pods[random_below(seed, count)], *last = pods[count - 1];

		pods[count - 1] = *other;
		*other = last;
	}
}
