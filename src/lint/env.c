/* Variables, and the facts about itself that a pod may ask for in them or in files. */
#include "internal.h"

#include "guard/model/quantity.h"

static bool is_printable_without_equals(const char *name)
{
	for (; *name; name++)
		if (*name < ' ' || *name > '~' || *name == '=')
			return false;
	return true;
}

static void check_variable_name(struct review *review, const struct field *name)
{
	if (is_empty(name->text) || is_env_name(name->text))
		return;

	/* What follows a '=' is a value in the wrong place, and may be a secret. */
	if (strchr(name->text, '=')) {
		refuse(review, name, "holds a '=': give the name here, and the rest in value");
		return;
	}

	enum severity severity = SEVERITY_ERROR;
	if (is_printable_without_equals(name->text))
		severity = error_before(review, KUBELET_HEEDS_FEATURE_GATES);
	expect_text_format(review, severity, name, name->text, FORMAT_ENV_NAME);
}

/* Checks the key in a path such as metadata.labels['key']. False if it is no such path. */
static bool check_subscript(struct review *review, const struct field *path, const char *opening,
                            enum format format)
{
	const char *rest = after_prefix(path->text, opening);

	if (!rest || !has_suffix(rest, "']"))
		return false;

	const char *key = arena_format(review->arena, "%.*s", (int)(strlen(rest) - 2), rest);
	expect_text_format(review, SEVERITY_ERROR, path, key, format);
	return true;
}

static void check_field_ref(struct review *review, const struct field *reference, const char *const *paths)
{
	const struct field *path = field_get(reference, "fieldPath");

	if (!is_empty(field_text(reference, "apiVersion")))
		EXPECT_CHOICE(review, field_get(reference, "apiVersion"), "v1");
	if (check_subscript(review, path, "metadata.labels['", FORMAT_LABEL_KEY))
		return;
	if (check_subscript(review, path, "metadata.annotations['", FORMAT_ANNOTATION_KEY))
		return;
	expect_choice(review, path, paths);
}

static bool is_unit_of_bytes(long double thousandths)
{
	long double decimal = 1000, binary = 1000;

	for (int power = 0; power <= 6; power++) {
		if (thousandths == decimal || thousandths == binary)
			return true;
		decimal *= 1000;
		binary *= 1024;
	}
	return false;
}

static void check_resource_ref(struct review *review, const struct field *reference)
{
	const struct field *resource = field_get(reference, "resource"),
	                   *divisor = field_get(reference, "divisor");
	long double thousandths;

	if (!after_prefix(resource->text, "limits.hugepages-") &&
	    !after_prefix(resource->text, "requests.hugepages-"))
		EXPECT_CHOICE(review, resource, "limits.cpu", "limits.memory", "limits.ephemeral-storage",
		              "requests.cpu", "requests.memory", "requests.ephemeral-storage");
	if (!quantity_parse(divisor->text, &thousandths) || thousandths == 0)
		return;

	if (has_suffix(resource->text, ".cpu")) {
		if (thousandths != 1 && thousandths != 1000)
			refuse(review, divisor, "must be 1 or 1m for a CPU");
	} else if (!is_unit_of_bytes(thousandths)) {
		refuse(review, divisor, "must be 1, or one unit such as 1k or 1Mi");
	}
}

static void check_key_ref(struct review *review, const struct field *reference)
{
	if (!reference->present)
		return;
	require(review, field_get(reference, "name"));
	expect_format(review, field_get(reference, "name"), FORMAT_DNS_SUBDOMAIN);
	expect_format(review, field_get(reference, "key"), FORMAT_FILE_KEY);
}

static void check_file_ref(struct review *review, const struct field *reference)
{
	const struct field *name = field_get(reference, "volumeName"), *key = field_get(reference, "key");

	if (!reference->present)
		return;
	if (!is_printable_without_equals(key->text))
		refuse(review, key, "must be printable ASCII with no '='");
	expect_format(review, field_get(reference, "path"), FORMAT_FORWARD_PATH);

	const struct field *volume = field_index_find(&review->volumes, name->text);
	if (!volume || (!field_has(volume, "emptyDir") && field_count(volume) > 1))
		refuse(review, name, "must name an emptyDir in spec.volumes");
}

static void check_value_from(struct review *review, const struct field *source)
{
	static const char *const paths[] = {"metadata.name",
	                                    "metadata.namespace",
	                                    "metadata.uid",
	                                    "spec.nodeName",
	                                    "spec.serviceAccountName",
	                                    "status.hostIP",
	                                    "status.hostIPs",
	                                    "status.podIP",
	                                    "status.podIPs",
	                                    NULL};
	const struct field *reference = field_get(source, "fieldRef"),
	                   *path = field_get(reference, "fieldPath");

	EXPECT_ONE_MEMBER(review, source, "fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef",
	                  "fileKeyRef");
	if (!is_empty(field_text(source->parent, "value")))
		refuse(review, source, "cannot go with value: keep only one of them");

	/* spec.host is the name that spec.nodeName once had. */
	if (!streq(path->text, "spec.host"))
		check_field_ref(review, reference, paths);
	if (streq(path->text, "status.hostIPs") && !kubelet_is_at_least(review, 30))
		object_to(review, error_before(review, 28), path,
		          "a kubelet before 1.30 does not offer it by default: use status.hostIP");
	check_resource_ref(review, field_get(source, "resourceFieldRef"));
	check_key_ref(review, field_get(source, "configMapKeyRef"));
	check_key_ref(review, field_get(source, "secretKeyRef"));
	check_file_ref(review, field_get(source, "fileKeyRef"));
}

void check_environment(struct review *review, const struct field *container)
{
	FIELD_FOREACH (variable, field_get(container, "env")) {
		check_variable_name(review, field_get(variable, "name"));
		if (field_has(variable, "valueFrom"))
			check_value_from(review, field_get(variable, "valueFrom"));
	}

	FIELD_FOREACH (source, field_get(container, "envFrom")) {
		check_variable_name(review, field_get(source, "prefix"));
		EXPECT_ONE_MEMBER(review, source, "configMapRef", "secretRef");
		FIELD_FOREACH (reference, source) {
			const struct field *name = field_get(reference, "name");

			if (streq(reference->key, "prefix"))
				continue;
			require(review, name);
			if (!has_suffix(name->text, "-"))
				expect_format(review, name, FORMAT_DNS_SUBDOMAIN);
		}
	}
}

void check_downward_file(struct review *review, const struct field *file)
{
	static const char *const paths[] = {"metadata.name",        "metadata.namespace", "metadata.labels",
	                                    "metadata.annotations", "metadata.uid",       NULL};
	const struct field *resource = field_get(file, "resourceFieldRef");

	EXPECT_ONE_MEMBER(review, file, "fieldRef", "resourceFieldRef");
	check_field_ref(review, field_get(file, "fieldRef"), paths);
	check_resource_ref(review, resource);
	if (resource->present)
		require(review, field_get(resource, "containerName"));
}
