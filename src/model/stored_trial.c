/* A stored trial as JSON. A change that an older release would misread needs a new TRIAL_VERSION. */
#include "guard/model/stored_trial.h"

#include "guard/codec/json_write.h"
#include "guard/model/names.h"

/* No stored duration or time is this long, and sums of shorter ones cannot overflow. */
#define LONGEST_TIME (NEVER / 8)

static const char *const policy_names[] = {
        [ROLLBACK_NEVER] = "never",
        [ROLLBACK_DEGRADED] = "degraded",
        [ROLLBACK_UNCONFIRMED] = "unconfirmed",
};

const char *rollback_policy_name(enum rollback_policy policy)
{
	return policy_names[policy];
}

bool rollback_policy_parse(const char *name, enum rollback_policy *policy)
{
	for (enum rollback_policy each = ROLLBACK_NEVER; each <= ROLLBACK_UNCONFIRMED; each++) {
		if (streq(name, policy_names[each])) {
			*policy = each;
			return true;
		}
	}
	return false;
}

void stored_trial_format(const struct stored_trial *trial, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", TRIAL_VERSION);
	json_put_string(&json, "pod", trial->pod);
	json_put_string(&json, "manifest_sha256", trial->manifest.hex);
	json_put_string(&json, "rollback", rollback_policy_name(trial->rules.rollback));
	json_put_integer(&json, "started_at", trial->started_at);
	json_put_integer(&json, "budget", trial->rules.budget);
	json_put_integer(&json, "ready_for", trial->rules.ready_for);
	json_put_integer(&json, "old_grace_period", trial->rules.old_grace_period);
	json_put_bool(&json, "mend", trial->rules.is_repair);
	json_put_string(&json, "node", trial->node);
	json_put_string(&json, "runtime_endpoint", trial->runtime_endpoint);
	json_put_string(&json, "kubeconfig", trial->kubeconfig);
	json_put_string(&json, "context", trial->context);
	json_put_bool(&json, "offline", trial->offline);
	json_put_string(&json, "manifest_dir", trial->manifest_dir);
	json_put_string(&json, "lock_file", trial->lock_file);
	json_end_object(&json);

	buffer_clear(text);
	*text = json.out;
}

static msec_t read_time(struct reader *in, const struct value *root, const char *key)
{
	return clamp(read_integer(in, root, key), 0, LONGEST_TIME);
}

int stored_trial_from_json(const struct value *root, struct stored_trial *trial, struct error *err)
{
	AUTO(stored_trial_clear) struct stored_trial parsed = {0};
	struct reader in = {.arena = &parsed.arena};

	parsed.pod = read_string(&in, root, "pod");
	parsed.started_at = read_time(&in, root, "started_at");
	parsed.rules.budget = read_time(&in, root, "budget");
	parsed.rules.ready_for = read_time(&in, root, "ready_for");
	parsed.rules.old_grace_period = read_time(&in, root, "old_grace_period");
	parsed.rules.is_repair = read_bool(&in, root, "mend");
	parsed.node = read_string(&in, root, "node");
	parsed.runtime_endpoint = read_string(&in, root, "runtime_endpoint");
	parsed.kubeconfig = read_string(&in, root, "kubeconfig");
	parsed.context = read_string(&in, root, "context");
	parsed.offline = read_bool(&in, root, "offline");
	parsed.manifest_dir = read_string(&in, root, "manifest_dir");
	parsed.lock_file = read_string(&in, root, "lock_file");
	if (reader_finish(&in, err) < 0)
		return -1;

	if (!is_static_pod_name(parsed.pod) || !is_dns_subdomain(parsed.node))
		return fail(err, FAILURE_GENERAL, "it names no valid pod and node");
	if (!digest_parse(value_text(root, "manifest_sha256"), &parsed.manifest))
		return fail(err, FAILURE_GENERAL, "it has no valid manifest_sha256");
	if (!rollback_policy_parse(value_text(root, "rollback"), &parsed.rules.rollback))
		return fail(err, FAILURE_GENERAL, "its rollback is not never, degraded or unconfirmed");
	*trial = TAKE(parsed);
	return 0;
}

void stored_trial_clear(struct stored_trial *trial)
{
	arena_clear(&trial->arena);
	*trial = (struct stored_trial){0};
}
