#include "guard/model/manifest_compare.h"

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
