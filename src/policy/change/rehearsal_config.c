/* Rewrites a configuration file so that it leads to no server. */
#include "guard/policy/change/rehearsal_config.h"

#include "guard/codec/json_write.h"
#include "guard/model/rehearsal.h"

const char *const rehearsal_config_flags[] = {
        "audit-webhook-config-file",
        "authentication-token-webhook-config-file",
        "authorization-webhook-config-file",
        "authorization-config",
        "egress-selector-config-file",
        "tracing-config-file",
        "kubeconfig",
        "authentication-kubeconfig",
        "authorization-kubeconfig",
        "config",
        NULL,
};

/* What takes the place of a member that says where to connect, or NULL for any other. */
static const char *dead_end_for(const struct value *member)
{
	if (member->type != VALUE_STRING || is_empty(member->text))
		return NULL;
	if (streq(member->key, "udsName"))
		return REHEARSAL_FILES "/no-socket";
	if (!IS_ONE_OF(member->key, "server", "url", "proxy-url"))
		return NULL;
	/* The scheme decides whether certificates are loaded, so it is kept. */
	return after_prefix(member->text, "http://") ? "http://" REHEARSAL_NOWHERE
	                                             : "https://" REHEARSAL_NOWHERE;
}

/* Writes the members or items of `parent`. Returns whether it has changed any. */
static bool write_children(struct json_writer *json, const struct value *parent, struct strings *kubeconfigs)
{
	bool changed = false;

	VALUE_FOREACH (child, parent) {
		const char *key = parent->type == VALUE_OBJECT ? child->key : NULL;

		if (IS_ONE_OF(key, "kubeconfig", "kubeConfigFile") && child->type == VALUE_STRING &&
		    child->size)
			strings_add_once(kubeconfigs, child->text);

		if (IS_ONE_OF(key, "exec", "auth-provider")) {
			/* A plugin for credentials would call a server of its own. */
			changed = true;
		} else if (key && dead_end_for(child)) {
			json_put_string(json, key, dead_end_for(child));
			changed = true;
		} else if (child->type == VALUE_OBJECT) {
			json_begin_object(json, key);
			changed |= write_children(json, child, kubeconfigs);
			json_end_object(json);
		} else if (child->type == VALUE_ARRAY) {
			json_begin_array(json, key);
			changed |= write_children(json, child, kubeconfigs);
			json_end_array(json);
		} else {
			json_put_value(json, key, child);
		}
	}
	return changed;
}

void rehearsal_cut_off(const char *flag, const struct value *file, struct rehearsal_config *config)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	bool changed = true;

	VALUE_FOREACH (selection, value_get(file, "egressSelections"))
		if (streq(value_text(selection, "name"), "etcd") &&
		    !streq(value_text(value_get(selection, "connection"), "proxyProtocol"), "Direct"))
			config->obstacle = "it reaches etcd through a proxy";

	json_begin_object(&json, NULL);
	if (streq(flag, "tracing-config-file")) {
		/* With no endpoint, traces would go to a default one. */
		json_put_string(&json, "endpoint", REHEARSAL_NOWHERE);
		VALUE_FOREACH (member, file)
			if (!streq(member->key, "endpoint"))
				json_put_value(&json, member->key, member);
	} else {
		changed = write_children(&json, file, &config->kubeconfigs);
	}
	json_end_object(&json);
	if (changed)
		config->copy = TAKE(json.out);
}

void rehearsal_config_clear(struct rehearsal_config *config)
{
	buffer_clear(&config->copy);
	strings_clear(&config->kubeconfigs);
	config->obstacle = NULL;
}

bool rehearsal_needs_kms(const struct value *file)
{
	VALUE_FOREACH (resource, value_get(file, "resources"))
		VALUE_FOREACH (provider, value_get(resource, "providers"))
			if (value_get(provider, "kms"))
				return true;
	return false;
}
