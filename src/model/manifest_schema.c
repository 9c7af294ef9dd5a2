/* The part of the Pod's schema that people edit by hand. The kubelet drops a pod for one wrong type. */
#include "guard/model/manifest_schema.h"

enum shape {
	ONE,
	LIST,
	MAP
};

struct field {
	const char *keys; /* separated by spaces; "*" is any other */
	enum shape shape;
	enum value_type type; /* VALUE_NULL is any */
	const struct field *members;
};

static const struct field request[] = {
        {"path host scheme service", ONE, VALUE_STRING, NULL},
        {"command", LIST, VALUE_STRING, NULL},
        {"port httpHeaders", ONE, VALUE_NULL, NULL},
        {0},
};

static const struct field probe[] = {
        {"exec httpGet tcpSocket grpc", ONE, VALUE_OBJECT, request},
        {"initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold "
         "terminationGracePeriodSeconds",
         ONE, VALUE_NUMBER, NULL},
        {0},
};

static const struct field variable[] = {
        {"name value", ONE, VALUE_STRING, NULL},
        {"valueFrom", ONE, VALUE_OBJECT, NULL},
        {0},
};

static const struct field port[] = {
        {"name protocol hostIP", ONE, VALUE_STRING, NULL},
        {"containerPort hostPort", ONE, VALUE_NUMBER, NULL},
        {0},
};

static const struct field mount[] = {
        {"name mountPath subPath subPathExpr mountPropagation recursiveReadOnly", ONE, VALUE_STRING, NULL},
        {"readOnly", ONE, VALUE_BOOL, NULL},
        {0},
};

static const struct field security[] = {
        {"runAsUser runAsGroup fsGroup", ONE, VALUE_NUMBER, NULL},
        {"privileged runAsNonRoot readOnlyRootFilesystem allowPrivilegeEscalation", ONE, VALUE_BOOL, NULL},
        {"*", ONE, VALUE_NULL, NULL},
        {0},
};

static const struct field resources[] = {
        {"limits requests", ONE, VALUE_OBJECT, NULL},
        {"claims", LIST, VALUE_OBJECT, NULL},
        {0},
};

static const struct field container[] = {
        {"name image imagePullPolicy workingDir restartPolicy terminationMessagePath "
         "terminationMessagePolicy",
         ONE, VALUE_STRING, NULL},
        {"command args", LIST, VALUE_STRING, NULL},
        {"env", LIST, VALUE_OBJECT, variable},
        {"ports", LIST, VALUE_OBJECT, port},
        {"volumeMounts", LIST, VALUE_OBJECT, mount},
        {"livenessProbe readinessProbe startupProbe", ONE, VALUE_OBJECT, probe},
        {"securityContext", ONE, VALUE_OBJECT, security},
        {"resources", ONE, VALUE_OBJECT, resources},
        {"lifecycle", ONE, VALUE_OBJECT, NULL},
        {"envFrom volumeDevices resizePolicy restartPolicyRules", LIST, VALUE_OBJECT, NULL},
        {"stdin stdinOnce tty", ONE, VALUE_BOOL, NULL},
        {0},
};

static const struct field host_path[] = {
        {"path type", ONE, VALUE_STRING, NULL},
        {0},
};

static const struct field volume[] = {
        {"name", ONE, VALUE_STRING, NULL},
        {"hostPath", ONE, VALUE_OBJECT, host_path},
        {"emptyDir projected downwardAPI image configMap secret", ONE, VALUE_OBJECT, NULL},
        {0},
};

static const struct field spec[] = {
        {"containers initContainers", LIST, VALUE_OBJECT, container},
        {"volumes", LIST, VALUE_OBJECT, volume},
        {"restartPolicy dnsPolicy nodeName hostname hostnameOverride subdomain schedulerName "
         "priorityClassName "
         "preemptionPolicy runtimeClassName serviceAccount serviceAccountName",
         ONE, VALUE_STRING, NULL},
        {"hostNetwork hostPID hostIPC hostUsers shareProcessNamespace enableServiceLinks setHostnameAsFQDN "
         "automountServiceAccountToken",
         ONE, VALUE_BOOL, NULL},
        {"priority terminationGracePeriodSeconds activeDeadlineSeconds", ONE, VALUE_NUMBER, NULL},
        {"securityContext", ONE, VALUE_OBJECT, security},
        {"nodeSelector", MAP, VALUE_STRING, NULL},
        {"affinity dnsConfig os overhead resources", ONE, VALUE_OBJECT, NULL},
        {"tolerations hostAliases imagePullSecrets readinessGates topologySpreadConstraints resourceClaims",
         LIST, VALUE_OBJECT, NULL},
        {0},
};

static const struct field metadata[] = {
        {"name namespace uid resourceVersion creationTimestamp selfLink generateName", ONE, VALUE_STRING,
         NULL},
        {"labels annotations", MAP, VALUE_STRING, NULL},
        {"generation finalizers ownerReferences managedFields", ONE, VALUE_NULL, NULL},
        {0},
};

static const struct field pod[] = {
        {"apiVersion kind", ONE, VALUE_STRING, NULL},
        {"metadata", ONE, VALUE_OBJECT, metadata},
        {"spec", ONE, VALUE_OBJECT, spec},
        {"status", ONE, VALUE_OBJECT, NULL},
        {0},
};

static const struct field *find_field(const struct field *fields, const char *key)
{
	for (; fields->keys; fields++)
		for (const char *word = fields->keys; *word; word += strspn(word, " ")) {
			size_t size = strcspn(word, " ");

			if (*word == '*' || (size == strlen(key) && strncmp(word, key, size) == 0))
				return fields;
			word += size;
		}
	return NULL;
}

static int expect(const struct value *value, enum value_type type, const char *path, struct error *err)
{
	if (type == VALUE_NULL || value->type == VALUE_NULL || value->type == type)
		return 0;
	return fail(err, FAILURE_INPUT, "line %u: %.200s must be %s, but is %s%s", value->line, path,
	            value_type_name(type), value_type_name(value->type),
	            type == VALUE_STRING ? " (put it in quotes)" : "");
}

static int check_members(const struct value *object, const struct field *fields, const char *parent_path,
                         struct strings *unknown_keys, struct error *err);

static int check_one(const struct value *value, const struct field *field, const char *path,
                     struct strings *unknown_keys, struct error *err)
{
	if (expect(value, field->type, path, err) < 0)
		return -1;
	return field->members ? check_members(value, field->members, path, unknown_keys, err) : 0;
}

static int check_field(const struct value *value, const struct field *field, const char *path,
                       struct strings *unknown_keys, struct error *err)
{
	size_t index = 0;

	if (field->shape == ONE)
		return check_one(value, field, path, unknown_keys, err);
	if (expect(value, field->shape == LIST ? VALUE_ARRAY : VALUE_OBJECT, path, err) < 0)
		return -1;
	VALUE_FOREACH (child, value) {
		AUTO_FREE char *child_path =
		        child->key ? xformat("%s.%s", path, child->key) : xformat("%s[%zu]", path, index++);

		if (check_one(child, field, child_path, unknown_keys, err) < 0)
			return -1;
	}
	return 0;
}

static int check_members(const struct value *object, const struct field *fields, const char *parent_path,
                         struct strings *unknown_keys, struct error *err)
{
	VALUE_FOREACH (member, object) {
		const struct field *field = find_field(fields, member->key);
		AUTO_FREE char *path =
		        xformat("%s%s%.100s", parent_path, *parent_path ? "." : "", member->key);

		if (field && check_field(member, field, path, unknown_keys, err) < 0)
			return -1;
		if (!field && unknown_keys)
			ARRAY_APPEND(*unknown_keys, xformat("line %u: %s", member->line, path));
	}
	return 0;
}

static const struct value *first_named(const struct value *list, const char *name)
{
	VALUE_FOREACH (item, list)
		if (streq(value_text(item, "name"), name))
			return item;
	return NULL;
}

static int check_names(const struct value *list, const char *what, struct error *err)
{
	VALUE_FOREACH (item, list) {
		const char *name = value_text(item, "name");

		if (!is_dns_label(name))
			return fail(err, FAILURE_INPUT,
			            "line %u: a %s needs a name of lower-case letters, digits and '-'",
			            item->line, what);
		if (first_named(list, name) != item)
			return fail(err, FAILURE_INPUT, "line %u: a second %s is named %s", item->line, what,
			            name);
	}
	return 0;
}

static int check_containers(const struct value *containers, const struct value *volumes, struct error *err)
{
	if (check_names(containers, "container", err) < 0)
		return -1;
	VALUE_FOREACH (item, containers) {
		const char *name = value_text(item, "name");

		if (is_empty(value_text(item, "image")))
			return fail(err, FAILURE_INPUT, "line %u: container %s has no image", item->line,
			            name);
		VALUE_FOREACH (mounted, value_get(item, "volumeMounts")) {
			const char *source = text_or(value_text(mounted, "name"), "");

			if (!first_named(volumes, source))
				return fail(err, FAILURE_INPUT,
				            "line %u: container %s mounts the volume \"%.63s\", which "
				            "spec.volumes lacks",
				            mounted->line, name, source);
			if (is_empty(value_text(mounted, "mountPath")))
				return fail(err, FAILURE_INPUT, "line %u: the mount of %s has no mountPath",
				            mounted->line, source);
		}
	}
	return 0;
}

int manifest_check_types(const struct manifest *manifest, struct strings *unknown_keys, struct error *err)
{
	const struct value *root = manifest->document.root, *pod_spec = value_get(root, "spec");
	const struct value *containers = value_get(pod_spec, "containers"),
	                   *volumes = value_get(pod_spec, "volumes");

	if (check_members(root, pod, "", unknown_keys, err) < 0)
		return -1;
	VALUE_FOREACH (member, value_get(root, "metadata"))
		if (streq(member->key, "name")
		            ? !is_dns_subdomain(manifest->name)
		            : streq(member->key, "namespace") && !is_dns_label(manifest->namespace))
			return fail(err, FAILURE_INPUT,
			            "line %u: metadata.%s \"%.253s\" is not a valid name of lower-case "
			            "letters, digits and '-'",
			            member->line, member->key, member->text);
	if (!containers || !containers->first)
		return fail(err, FAILURE_INPUT, "line %u: the Pod has no spec.containers",
		            pod_spec ? pod_spec->line : 1);
	if (check_names(volumes, "volume", err) < 0 || check_containers(containers, volumes, err) < 0)
		return -1;
	VALUE_FOREACH (init, value_get(pod_spec, "initContainers"))
		if (first_named(containers, value_text(init, "name")))
			return fail(err, FAILURE_INPUT, "line %u: a second container is named %s", init->line,
			            value_text(init, "name"));
	return check_containers(value_get(pod_spec, "initContainers"), volumes, err);
}
