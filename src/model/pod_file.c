#include "guard/model/pod_file.h"

#include "guard/base/limits.h"
#include "guard/codec/document.h"

/*
 * Cut short, YAML is usually still YAML. What gives it away is what should have come last: a List ends with
 * its kind, and a Pod with its status.
 */
struct dump {
	const struct pod_sink *sink;
	struct syntax syntax;
	size_t documents, pods;
	unsigned untyped_item_line;
	unsigned unfinished_line; /* of a pod or a list that looks cut short, unless something follows it */
};

static int read_pod(struct dump *dump, const struct value *object, struct error *err)
{
	AUTO(pod_free) struct pod *pod = NULL;

	if (++dump->pods > LIMIT_PODS)
		return fail_limit(err, "it holds more than the limit of %d pods", LIMIT_PODS);
	if (pod_parse(object, &pod, err) < 0)
		return -1;
	dump->unfinished_line = pod->phase == PHASE_NONE ? object->line : 0;
	dump->sink->add(dump->sink->context, &pod);
	return 0;
}

static int fail_wrong_kind(const struct value *kind, struct error *err)
{
	return fail(err, FAILURE_INPUT, "line %u: the kind is %.60s, not Pod, PodList or a List of pods",
	            kind->line, kind->text ?: value_type_name(kind->type));
}

static int read_item(void *context, const struct value *item, struct error *err)
{
	struct dump *dump = context;
	const struct value *kind = value_get(item, "kind");

	if (!kind)
		dump->untyped_item_line = item->line;
	else if (!streq(kind->text, "Pod"))
		return fail_wrong_kind(kind, err);
	return read_pod(dump, item, err);
}

static const struct value *items_member(const struct value *root)
{
	VALUE_FOREACH (member, root)
		if (streq(member->key, "items"))
			return member;
	return NULL;
}

static int read_document(void *context, struct document *document, struct error *err)
{
	struct dump *dump = context;
	const struct value *root = document->root, *kind = value_get(root, "kind"),
	                   *items = items_member(root);
	unsigned untyped_item_line = TAKE(dump->untyped_item_line);

	dump->documents++;
	if (!kind)
		return fail(err, FAILURE_INPUT,
		            "line %u: the document has no kind: it is truncated, or is not a dump of pods",
		            root->line);
	if (!IS_ONE_OF(kind->text, "Pod", "PodList", "List"))
		return fail_wrong_kind(kind, err);
	if (streq(kind->text, "Pod"))
		return items ? fail(err, FAILURE_INPUT,
		                    "line %u: a Pod has no items: the word PodList is truncated", kind->line)
		             : read_pod(dump, root, err);
	if (!items)
		return fail(err, FAILURE_INPUT, "line %u: the %s has no items key: it is truncated",
		            root->line, kind->text);
	if (!is_empty(value_text(value_get(root, "metadata"), "continue")))
		return fail(err, FAILURE_INPUT,
		            "line %u: metadata.continue is set: this is only one page of the list",
		            value_get(root, "metadata")->line);
	if (untyped_item_line && streq(kind->text, "List"))
		return fail(err, FAILURE_INPUT, "line %u: an item of the List has no kind",
		            untyped_item_line);
	if (items->next)
		dump->unfinished_line = 0;
	else if (items->type == VALUE_NULL)
		dump->unfinished_line = items->line;
	return 0;
}

int pod_file_read(FILE *input, const struct pod_sink *sink, struct error *err)
{
	struct dump dump = {.sink = sink};
	const struct json_handler handler = {.item = read_item, .document = read_document, .context = &dump};

	if (documents_read(input, &handler, &dump.syntax, err) < 0)
		return -1;
	if (dump.documents == 0)
		return fail(err, FAILURE_INPUT, "it is empty");
	if (dump.syntax.yaml && dump.unfinished_line)
		return fail(err, FAILURE_INPUT,
		            "line %u: the file ends without a pod's status.phase: it is truncated, or is a "
		            "manifest "
		            "rather than a dump of pods",
		            dump.unfinished_line);
	return 0;
}
