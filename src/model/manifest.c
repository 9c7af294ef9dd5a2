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

static bool is_default(const char *parent, const struct value *member)
{
	static const struct {
		const char *parent_suffix, *key, *value;
	} defaults[] = {
	        {"spec", "restartPolicy", "Always"},
	        {"spec", "dnsPolicy", "ClusterFirst"},
	        {"spec", "schedulerName", "default-scheduler"},
	        {"spec", "terminationGracePeriodSeconds", "30"},
	        {"spec", "enableServiceLinks", "true"},
	        {"spec", "hostNetwork", "false"},
	        {"containers", "terminationMessagePath", "/dev/termination-log"},
	        {"containers", "terminationMessagePolicy", "File"},
	        {"ports", "protocol", "TCP"},
	        {"volumeMounts", "readOnly", "false"},
	        {"httpGet", "scheme", "HTTP"},
	        {"Probe", "initialDelaySeconds", "0"},
	        {"Probe", "timeoutSeconds", "1"},
	        {"Probe", "periodSeconds", "10"},
	        {"Probe", "successThreshold", "1"},
	        {"Probe", "failureThreshold", "3"},
	};

	for (size_t i = 0; i < LENGTH_OF(defaults); i++)
		if (has_suffix(parent, defaults[i].parent_suffix) && streq(member->key, defaults[i].key))
			return streq(member->text, defaults[i].value);
	return false;
}

/* The kubelet compares Pods once they are decoded and defaulted, when these are the same as nothing. */
static bool means_nothing(const char *parent, const struct value *member)
{
	if (!member || member->type == VALUE_NULL)
		return true;
	if (member->type == VALUE_OBJECT)
		return !member->first &&
		       IS_ONE_OF(member->key, "resources", "status", "labels", "annotations");
	return member->type == VALUE_ARRAY ? !member->first : is_default(parent, member);
}

/* `key` is that of the values, or of the list that they are in. */
static bool same_value(const char *key, const struct value *a, const struct value *b)
{
	if (!b || a->type != b->type)
		return false;
	if (a->text)
		return a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
	if (a->type == VALUE_ARRAY) {
		for (a = a->first, b = b->first; a && same_value(key, a, b); a = a->next)
			b = b->next;
		return !a && !b;
	}
	VALUE_FOREACH (member, a)
		if (!means_nothing(key, member) &&
		    !same_value(member->key, member, value_get(b, member->key)))
			return false;
	VALUE_FOREACH (member, b)
		if (!means_nothing(key, member) && means_nothing(key, value_get(a, member->key)))
			return false;
	return true;
}

bool manifest_same_pod(const struct manifest *a, const struct manifest *b)
{
	return a->document.root && same_value("", a->document.root, b->document.root);
}
