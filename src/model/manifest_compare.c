/*
 * The kubelet restarts a pod when the hash of its decoded Pod changes. We cannot compute that hash, so we
 * call two manifests the same only where that is known to hold. Even an empty list differs from a missing
 * one.
 */
#include "guard/model/manifest_compare.h"

/* A field that the kubelet fills in with this value before it takes the hash. */
struct default_value {
	const char *parent;
	const char *key;
	const char *value;
};

static const struct default_value defaults[] = {
        {.parent = "spec", .key = "restartPolicy", .value = "Always"},
        {.parent = "spec", .key = "dnsPolicy", .value = "ClusterFirst"},
        {.parent = "spec", .key = "schedulerName", .value = "default-scheduler"},
        {.parent = "spec", .key = "terminationGracePeriodSeconds", .value = "30"},
        {.parent = "spec", .key = "enableServiceLinks", .value = "true"},
        {.parent = "spec", .key = "hostNetwork", .value = "false"},
        {.parent = "containers", .key = "terminationMessagePath", .value = "/dev/termination-log"},
        {.parent = "containers", .key = "terminationMessagePolicy", .value = "File"},
        {.parent = "spec", .key = "hostPID", .value = "false"},
        {.parent = "spec", .key = "hostIPC", .value = "false"},
        {.parent = "containers", .key = "stdin", .value = "false"},
        {.parent = "containers", .key = "stdinOnce", .value = "false"},
        {.parent = "containers", .key = "tty", .value = "false"},
        {.parent = "containers", .key = "workingDir", .value = ""},
        {.parent = "metadata", .key = "namespace", .value = "default"},
        {.parent = "env", .key = "value", .value = ""},
        {.parent = "fieldRef", .key = "apiVersion", .value = "v1"},
        {.parent = "hostPath", .key = "type", .value = ""},
        {.parent = "volumeMounts", .key = "subPath", .value = ""},
        {.parent = "httpGet", .key = "path", .value = "/"},
        {.parent = "httpGet", .key = "host", .value = ""},
        {.parent = "grpc", .key = "service", .value = ""},
        {.parent = "ports", .key = "protocol", .value = "TCP"},
        {.parent = "volumeMounts", .key = "readOnly", .value = "false"},
        {.parent = "httpGet", .key = "scheme", .value = "HTTP"},
        {.parent = "Probe", .key = "initialDelaySeconds", .value = "0"},
        {.parent = "Probe", .key = "timeoutSeconds", .value = "1"},
        {.parent = "Probe", .key = "periodSeconds", .value = "10"},
        {.parent = "Probe", .key = "successThreshold", .value = "1"},
        {.parent = "Probe", .key = "failureThreshold", .value = "3"},
};

/* An image with no tag and no digest is "latest". */
static const char *default_pull_policy(const char *image)
{
	const char *name = basename(text_or(image, ""));
	const char *tag = strpbrk(name, ":@");

	return !tag || streq(tag, ":latest") || after_prefix(tag, ":latest@") ? "Always" : "IfNotPresent";
}

/* Whether the member of the object called `parent` decodes to the same as its absence. */
static bool means_nothing(const char *parent, const struct value *object, const struct value *member)
{
	if (streq(parent, "initContainers"))
		parent = "containers";
	if (streq(parent, "containers") && streq(member->key, "imagePullPolicy") && member->text)
		return IS_ONE_OF(member->text, "", default_pull_policy(value_text(object, "image")));

	/* In a map, as opposed to a struct, even a null makes an entry. */
	if (IS_ONE_OF(parent, "labels", "annotations", "nodeSelector", "matchLabels", "limits", "requests",
	              "overhead"))
		return false;
	if (member->type == VALUE_NULL)
		return true;

	/* These are structs that are always there. Any other empty object is a pointer or a map. */
	if (member->type == VALUE_OBJECT && !member->first) {
		if (streq(member->key, "resources"))
			return streq(parent, "containers");
		if (streq(member->key, "securityContext"))
			return streq(parent, "spec");
		return streq(member->key, "status") && is_empty(parent);
	}

	for (size_t i = 0; i < LENGTH_OF(defaults); i++)
		if (has_suffix(parent, defaults[i].parent) && streq(member->key, defaults[i].key))
			return streq(member->text, defaults[i].value);
	return false;
}

struct members {
	ARRAY(const struct value *) list;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(const struct value *const *)a)->key, (*(const struct value *const *)b)->key);
}

static void members_clear(struct members *members)
{
	ARRAY_CLEAR(members->list);
}

/* The members that mean something, sorted by key so that a large object is compared in one pass. */
static struct members meaningful_members(const char *name, const struct value *object)
{
	struct members members = {0};

	VALUE_FOREACH (member, object)
		if (!means_nothing(name, object, member))
			ARRAY_APPEND(members.list, member);
	ARRAY_SORT(members.list, compare_keys);
	return members;
}

/* `name` is the key of both values, or of the list that they are in. */
static bool same_value(const char *name, const struct value *a, const struct value *b)
{
	if (!a || !b || a->type != b->type)
		return false;

	if (a->type == VALUE_ARRAY) {
		const struct value *theirs = b->first;

		VALUE_FOREACH (ours, a) {
			if (!same_value(name, ours, theirs))
				return false;
			theirs = theirs->next;
		}
		return theirs == NULL;
	}

	if (a->type == VALUE_OBJECT) {
		AUTO(members_clear) struct members ours = meaningful_members(name, a);
		AUTO(members_clear) struct members theirs = meaningful_members(name, b);

		if (ours.list.count != theirs.list.count)
			return false;
		for (size_t i = 0; i < ours.list.count; i++) {
			const struct value *mine = ours.list.items[i], *other = theirs.list.items[i];

			if (!streq(mine->key, other->key) || !same_value(mine->key, mine, other))
				return false;
		}
		return true;
	}

	return a->type == VALUE_NULL || (a->size == b->size && memcmp(a->text, b->text, a->size) == 0);
}

bool manifest_same_pod(const struct manifest *a, const struct manifest *b)
{
	return same_value("", a->document.root, b->document.root);
}
