/* The baseline, and its form in JSON. */
#include "guard/model/baseline.h"

static char *entry_for(const char *name, const char *subject)
{
	return subject ? xformat("%s:%s", name, subject) : xstrdup(name);
}

void baseline_note(struct baseline *baseline, const struct checks *checks)
{
	ARRAY_FOREACH (check, checks->list) {
		AUTO_FREE char *entry = entry_for(check->name, check->subject);

		if (check->result == CHECK_PASSED)
			strings_add_once(&baseline->passed, entry);
		if (check->result == CHECK_SKIPPED)
			strings_add_once(&baseline->skipped, check->name);
	}
}

bool baseline_has_passed(const struct baseline *baseline, const char *name, const char *subject)
{
	AUTO_FREE char *entry = entry_for(name, subject);

	return strings_contain(&baseline->passed, entry);
}

bool baseline_add_if_unasked(const struct baseline *before, const struct strings *skipped, const char *name,
                             struct checks *checks)
{
	if ((skipped && strings_contain(skipped, name)) ||
	    (before && strings_contain(&before->skipped, name)))
		checks_add(checks, name, CHECK_SKIPPED, "--skip-check names it");
	else if (before && !baseline_has_passed(before, name, NULL))
		checks_add(checks, name, CHECK_NOT_SEEN, "it did not pass before the change");
	else
		return false;
	return true;
}

void baseline_write_json(const struct baseline *baseline, struct json_writer *json, const char *key)
{
	json_begin_object(json, key);
	json_put_strings(json, "passed", &baseline->passed);
	json_put_strings(json, "skipped", &baseline->skipped);
	json_put_string(json, "credentials", baseline->credentials);
	json_put_string(json, "kube_system_uid", baseline->kube_system_uid);
	json_put_string(json, "node_uid", baseline->node_uid);
	json_put_string(json, "token_issuer", baseline->token_issuer);
	json_put_strings(json, "token_key_ids", &baseline->token_key_ids);
	json_put_string(json, "leader", baseline->leader);
	json_put_integer(json, "leader_renewed_ms", baseline->leader_renewed);
	json_put_string(json, "etcd_member", baseline->etcd_member);
	json_put_strings(json, "etcd_peers", &baseline->etcd_peers);
	json_end_object(json);
}

static void read_list(struct reader *reader, const struct value *object, const char *key,
                      struct strings *list)
{
	VALUE_FOREACH (item, read_array(reader, object, key, VALUE_STRING))
		strings_add(list, item->text);
}

int baseline_parse(const struct value *object, struct baseline *baseline, struct error *err)
{
	struct reader reader = {.arena = &baseline->arena};

	if (object && object->type != VALUE_OBJECT)
		reader_reject(&reader, object, "an object");
	read_list(&reader, object, "passed", &baseline->passed);
	read_list(&reader, object, "skipped", &baseline->skipped);
	baseline->credentials = read_string(&reader, object, "credentials");
	baseline->kube_system_uid = read_string(&reader, object, "kube_system_uid");
	baseline->node_uid = read_string(&reader, object, "node_uid");
	baseline->token_issuer = read_string(&reader, object, "token_issuer");
	read_list(&reader, object, "token_key_ids", &baseline->token_key_ids);
	baseline->leader = read_string(&reader, object, "leader");
	baseline->leader_renewed = read_integer(&reader, object, "leader_renewed_ms");
	baseline->etcd_member = read_string(&reader, object, "etcd_member");
	read_list(&reader, object, "etcd_peers", &baseline->etcd_peers);
	return reader_finish(&reader, err);
}

void baseline_clear(struct baseline *baseline)
{
	arena_clear(&baseline->arena);
	strings_clear(&baseline->passed);
	strings_clear(&baseline->skipped);
	strings_clear(&baseline->token_key_ids);
	strings_clear(&baseline->etcd_peers);
	*baseline = (struct baseline){0};
}
