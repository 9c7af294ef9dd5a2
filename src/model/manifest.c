#include "guard/model/manifest.h"

#include "guard/codec/json_write.h"

void manifest_clear(struct manifest *manifest)
{
	document_clear(&manifest->document);
	*manifest = (struct manifest){0};
}

/* The kubelet reads one document, and takes it for JSON if it starts with a brace. */
static int check_syntax(const struct buffer *text, const struct syntax *syntax, const struct value *root,
                        struct error *err)
{
	if (syntax->starts_empty)
		return fail(err, FAILURE_INPUT,
		            "line %u: an empty document comes before the Pod, and the kubelet reads only the "
		            "first: "
		            "remove the extra '---'",
		            root->line);
	if (text->data[strspn(text->data, " \t\r\n")] != '{')
		return 0;
	if (syntax->yaml || text->data[strlen(text->data) - 1] == '-' || strstr(text->data, "\n---"))
		return fail(err, FAILURE_INPUT,
		            "line %u: it starts with '{', so the kubelet reads it as JSON, which it is not",
		            root->line);
	return 0;
}

static int check_type(const struct value *root, const char *key, const char *expected, struct error *err)
{
	const struct value *found = value_get(root, key);

	if (!found)
		return fail(err, FAILURE_INPUT, "line %u: not a v1 Pod: it has no %s", root->line, key);
	if (!streq(found->text, expected))
		return fail(err, FAILURE_INPUT, "line %u: not a v1 Pod: its %s is %.60s", found->line, key,
		            found->text ?: value_type_name(found->type));
	return 0;
}

int manifest_parse(const struct buffer *text, struct manifest *manifest, struct error *err)
{
	AUTO(manifest_clear) struct manifest parsed = {0};
	struct syntax syntax;

	if (document_parse(text, &parsed.document, &syntax, err) < 0)
		return -1;

	const struct value *root = parsed.document.root, *metadata = value_get(root, "metadata");
	if (check_syntax(text, &syntax, root, err) < 0 || check_type(root, "kind", "Pod", err) < 0 ||
	    check_type(root, "apiVersion", "v1", err) < 0)
		return -1;
	parsed.name = value_text(metadata, "name");
	parsed.namespace = text_or(value_text(metadata, "namespace"), "default");
	parsed.revision_label = value_text(value_get(metadata, "labels"), "revision");
	parsed.uid = is_empty(value_text(metadata, "uid")) ? NULL : value_get(metadata, "uid");
	if (is_empty(parsed.name))
		return fail(err, FAILURE_INPUT, "line %u: the Pod has no metadata.name",
		            (metadata ?: root)->line);
	*manifest = TAKE(parsed);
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
