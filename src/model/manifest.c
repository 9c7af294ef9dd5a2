/* Finds out which pod a manifest defines. */
#include "guard/model/manifest.h"

#include "guard/codec/json_write.h"
#include "guard/codec/kubelet_document.h"

void manifest_clear(struct manifest *manifest)
{
	document_clear(&manifest->document);
	quirks_clear(&manifest->quirks);
	*manifest = (struct manifest){0};
}

/* The kubelet finds `kind` and `apiVersion`, alone among the fields, whatever their case. */
static const struct value *find_type_field(const struct value *root, const char *key)
{
	const struct value *exact = value_get(root, key);

	if (exact)
		return exact;
	VALUE_FOREACH (member, root)
		if (strcasecmp(member->key, key) == 0)
			return member;
	return NULL;
}

static int check_type(const struct value *root, const char *key, const char *expected, struct error *err)
{
	const struct value *found = find_type_field(root, key);

	if (!found)
		return fail(err, FAILURE_INPUT, "line %u: not a v1 Pod: it has no %s; add \"%s: %s\"",
		            root->line, key, key, expected);
	if (!streq(found->text, expected))
		return fail(err, FAILURE_INPUT, "line %u: not a v1 Pod: its %s is %.60s, and must be %s",
		            found->line, key, text_or(found->text, value_type_name(found->type)), expected);
	return 0;
}

static struct fallback read_fallback(const struct value *annotations)
{
	int64_t failed = parse_number(value_text(annotations, FALLBACK_ANNOTATION_PREFIX "for-revision"));

	if (failed == NO_REVISION)
		return (struct fallback){0};
	return (struct fallback){
	        .happened = true,
	        .failed_revision = failed,
	        .reason = text_or(value_text(annotations, FALLBACK_ANNOTATION_PREFIX "reason"), "Unknown"),
	        .message =
	                text_or(value_text(annotations, FALLBACK_ANNOTATION_PREFIX "message"), "no message"),
	};
}

int manifest_parse(const struct buffer *text, struct manifest *manifest, struct error *err)
{
	AUTO(manifest_clear) struct manifest parsed = {0};

	if (kubelet_document_parse(text, &parsed.document, &parsed.quirks, err) < 0)
		return -1;

	const struct value *root = parsed.document.root;
	if (check_type(root, "kind", "Pod", err) < 0 || check_type(root, "apiVersion", "v1", err) < 0)
		return -1;

	const struct value *metadata = value_get(root, "metadata");
	parsed.name = value_text(metadata, "name");
	if (is_empty(parsed.name))
		return fail(err, FAILURE_INPUT, "line %u: the Pod has no metadata.name",
		            metadata ? metadata->line : root->line);
	parsed.namespace = text_or(value_text(metadata, "namespace"), "default");
	parsed.revision_label = value_text(value_get(metadata, "labels"), "revision");
	if (!is_empty(value_text(metadata, "uid")))
		parsed.uid = value_get(metadata, "uid");
	parsed.fallback = read_fallback(value_get(metadata, "annotations"));

	*manifest = TAKE(parsed);
	return 0;
}

int manifest_validate(const struct manifest *manifest, struct error *err)
{
	const struct value *spec = value_get(manifest->document.root, "spec");

	if (!value_first(value_get(spec, "containers")))
		return fail(err, FAILURE_INPUT, "line %u: the Pod has no spec.containers",
		            spec ? spec->line : 1);
	return 0;
}

void manifest_drop_uid(struct manifest *manifest, struct buffer *text)
{
	struct json_writer writer = {0};

	value_remove((struct value *)value_get(manifest->document.root, "metadata"), "uid");
	manifest->uid = NULL;
	json_put_value(&writer, NULL, manifest->document.root);
	buffer_clear(text);
	*text = writer.out;
}

char *manifest_mirror_name(const struct manifest *manifest, const char *node)
{
	return xformat("%s-%s", manifest->name, node);
}

bool manifest_same_name(const struct manifest *a, const struct manifest *b)
{
	return a->name && streq(a->name, b->name) && streq(a->namespace, b->namespace);
}
