/*
 * Reads a dump of pods. A list's items arrive one by one, and only then the list itself with its kind, so
 * some faults are noted as the items pass and judged afterwards.
 *
 * Truncated JSON does not parse. Truncated YAML usually does, and what gives it away is what should have come
 * last: a list ends with its kind and metadata, and a pod with its status.
 */
#include "guard/model/pod_file.h"

#include "guard/base/limits.h"
#include "guard/codec/document.h"
#include "guard/model/pod_parse.h"

/* A line of 0 means that there is no such thing. */
struct dump {
	const struct pod_sink *sink;
	struct syntax syntax;
	size_t documents;
	size_t pods;
	unsigned unfinished_line; /* of an object that looks cut short, unless something follows it */
	unsigned doubtful_line;   /* of an item of this list that has neither a kind nor the shape of a pod */
	unsigned skipped_line;    /* of the first item of another kind */
	char skipped_kind[64];
};

/* NULL if the object has no kind. Tools that save what client-go gave them leave it out, or empty. */
static const struct value *kind_of(const struct value *object)
{
	const struct value *kind = value_get(object, "kind");

	if (kind && streq(kind->text, ""))
		return NULL;
	return kind;
}

/* No other kind has containers directly in its spec. */
static bool has_shape_of_pod(const struct value *object)
{
	return value_get(value_get(object, "spec"), "containers") != NULL;
}

/* Unlike value_get(), this finds "items: null", which is how Go writes an empty list. */
static const struct value *items_member(const struct value *object)
{
	VALUE_FOREACH (member, object)
		if (streq(member->key, "items"))
			return member;
	return NULL;
}

static int fail_wrong_kind(unsigned line, const char *kind, struct error *err)
{
	return fail(err, FAILURE_INPUT, "line %u: the kind is %.60s, not Pod, PodList or a List of pods",
	            line, kind);
}

static int read_pod(struct dump *dump, const struct value *object, struct error *err)
{
	AUTO(pod_free) struct pod *pod = NULL;

	dump->pods++;
	if (dump->pods > LIMIT_PODS)
		return fail_limit(err, "it holds more than the limit of %d pods", LIMIT_PODS);
	if (pod_parse(object, &pod, err) < 0)
		return -1;
	dump->unfinished_line = pod->phase == PHASE_NONE ? object->line : 0;
	dump->sink->add(dump->sink->context, &pod);
	return 0;
}

static int read_item(void *context, const struct value *item, struct error *err)
{
	struct dump *dump = context;
	const struct value *kind = kind_of(item);

	if (!kind) {
		if (!has_shape_of_pod(item))
			dump->doubtful_line = item->line;
		return read_pod(dump, item, err);
	}
	if (streq(kind->text, "Pod"))
		return read_pod(dump, item, err);

	/* To pass over a list within the list, or a pod whose kind is mistyped, would be to lose pods. */
	if (!kind->text || items_member(item) || has_shape_of_pod(item))
		return fail_wrong_kind(kind->line, text_or(kind->text, value_type_name(kind->type)), err);

	if (!dump->skipped_line) {
		dump->skipped_line = kind->line;
		snprintf(dump->skipped_kind, sizeof dump->skipped_kind, "%s", kind->text);
	}
	/* It may be a pod that was cut in the middle of the word Pod. */
	dump->unfinished_line = value_get(item, "status") ? 0 : item->line;
	return 0;
}

/* Checks a list whose items have been read. `kind` is List, PodList or NULL. */
static int finish_list(struct dump *dump, const struct value *list, const char *kind, struct error *err)
{
	const struct value *items = items_member(list);
	const struct value *metadata = value_get(list, "metadata");

	if (!items)
		return fail(err, FAILURE_INPUT, "line %u: the %s has no items key: it is truncated",
		            list->line, kind);
	if (!kind && !metadata && dump->syntax.yaml)
		return fail(err, FAILURE_INPUT,
		            "line %u: the list has no kind and no metadata: it is truncated", list->line);
	if (metadata && !is_empty(value_text(metadata, "continue")))
		return fail(err, FAILURE_INPUT,
		            "line %u: metadata.continue is set: this is only one page of the list",
		            metadata->line);
	if (dump->doubtful_line && !streq(kind, "PodList"))
		return fail(
		        err, FAILURE_INPUT,
		        "line %u: an item has no kind and no spec.containers: it is truncated, or is not a pod",
		        dump->doubtful_line);

	dump->doubtful_line = 0;
	if (items->next)
		dump->unfinished_line = 0;
	else if (items->type == VALUE_NULL)
		dump->unfinished_line = items->line;
	return 0;
}

static int read_document(void *context, struct document *document, struct error *err)
{
	struct dump *dump = context;
	const struct value *root = document->root;
	const struct value *kind = kind_of(root);

	dump->documents++;
	if (!kind) {
		if (items_member(root))
			return finish_list(dump, root, NULL, err);
		if (has_shape_of_pod(root))
			return read_pod(dump, root, err);
		return fail(err, FAILURE_INPUT,
		            "line %u: the document has no kind: it is truncated, or is not a dump of pods",
		            root->line);
	}
	if (IS_ONE_OF(kind->text, "PodList", "List"))
		return finish_list(dump, root, kind->text, err);
	if (!streq(kind->text, "Pod"))
		return fail_wrong_kind(kind->line, text_or(kind->text, value_type_name(kind->type)), err);
	if (items_member(root))
		return fail(err, FAILURE_INPUT, "line %u: a Pod has no items: the word PodList is truncated",
		            kind->line);
	return read_pod(dump, root, err);
}

int pod_file_read(FILE *input, const struct pod_sink *sink, struct error *err)
{
	struct dump dump = {.sink = sink};
	const struct json_handler handler = {.item = read_item, .document = read_document, .context = &dump};

	if (documents_read(input, &handler, &dump.syntax, err) < 0)
		return -1;
	if (dump.documents == 0)
		return fail(err, FAILURE_INPUT, "it is empty");
	/* This is what `kubectl get services` gives, and it must not read as a node with no pods. */
	if (dump.pods == 0 && dump.skipped_line)
		return fail_wrong_kind(dump.skipped_line, dump.skipped_kind, err);
	if (dump.syntax.yaml && dump.unfinished_line)
		return fail(
		        err, FAILURE_INPUT,
		        "line %u: the file ends without a pod's status.phase: it is truncated, or is a manifest rather than a dump of pods",
		        dump.unfinished_line);
	return 0;
}
