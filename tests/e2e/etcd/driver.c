/*
 * Calls the etcd client and its checks as the program does, and prints the result as JSON. This lets them be
 * tested against real members in seconds, with no kubelet.
 *
 *   driver VERB MANIFEST_DIR [ARGUMENT...]
 */
#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/base/loop.h"
#include "guard/base/signals.h"
#include "guard/check/etcd.h"
#include "guard/codec/document.h"
#include "guard/etcd/client.h"
#include "guard/etcd/cluster.h"

struct run {
	struct etcd_access access;
	/* Those after the manifest directory. */
	char **arguments;
	msec_t deadline;
	struct json_writer json;
};

static int show_cluster(struct run *run, struct error *err)
{
	static const char *const sights[] = {"not-asked", "unanswered", "seen"};
	static const char *const costs[] = {"unknown",    "safe",         "no-member", "only-voter",
	                                    "one-of-two", "costs-quorum", "no-quorum"};
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	AUTO(buffer_clear) struct buffer reason = {0};
	struct json_writer *json = &run->json;
	msec_t started = monotonic_now();

	for (char **url = run->arguments; *url; url++)
		etcd_access_add(&run->access, *url, NULL);
	if (etcd_cluster_ask(&run->access, started + ETCD_PATIENCE, &cluster, err) < 0)
		return -1;

	json_put_integer(json, "milliseconds", monotonic_now() - started);
	json_put_string(json, "sight", sights[cluster.sight]);
	json_put_string(json, "problem", cluster.problem);
	json_put_bool(json, "quorum", etcd_has_quorum(&cluster));
	json_put_string(json, "restart",
	                costs[etcd_restart_cost(&cluster, etcd_local_member(&cluster), &reason)]);
	json_put_string(json, "reason", reason.data);
	json_put_integer(json, "db_size", cluster.db_size);
	json_put_integer(json, "quota", cluster.quota);
	json_begin_object(json, "members");
	ARRAY_FOREACH (member, cluster.members) {
		json_begin_object(json, member->name);
		json_put_bool(json, "healthy", member->is_healthy);
		json_put_bool(json, "local", member->is_local);
		json_put_bool(json, "leader", member->is_leader);
		json_put_bool(json, "learner", member->is_learner);
		json_put_string(json, "problem", member->problem);
		json_end_object(json);
	}
	json_end_object(json);
	json_begin_array(json, "alarms");
	ARRAY_FOREACH (alarm, cluster.alarms)
		json_put_string(json, NULL, etcd_alarm_name(alarm->type));
	json_end_array(json);
	return 0;
}

static int check_before(struct run *run, struct error *err)
{
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	AUTO(baseline_clear) struct baseline baseline = {0};
	AUTO(checks_clear) struct checks checks = {0};

	if (etcd_cluster_ask(&run->access, monotonic_now() + ETCD_PATIENCE, &cluster, err) < 0)
		return -1;
	etcd_check_before(&run->access, &cluster, &(struct strings){0}, &baseline, &checks);
	baseline_write_json(&baseline, &run->json, "baseline");
	checks_write_json(&checks, &run->json);
	return 0;
}

/* What "before" has printed. */
static int check_after(struct run *run, struct error *err)
{
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	AUTO(document_clear) struct document document = {0};
	AUTO(baseline_clear) struct baseline baseline = {0};
	AUTO(checks_clear) struct checks checks = {0};
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_puts(&text, run->arguments[0]);
	if (document_parse_json(&text, &document, err) < 0 ||
	    baseline_parse(value_get(document.root, "baseline"), &baseline, err) < 0)
		return -1;
	ARRAY_FOREACH (url, baseline.etcd_peers)
		etcd_access_add(&run->access, *url, NULL);
	if (etcd_cluster_ask(&run->access, monotonic_now() + ETCD_PATIENCE, &cluster, err) < 0)
		return -1;

	etcd_check_after(&run->access, &cluster, &baseline, &checks);
	ARRAY_FOREACH (check, checks.list)
		if (check->result == CHECK_FAILED)
			json_put_bool(&run->json, check->name, check->is_certain);
	return 0;
}

static int show_entry(void *json, const struct etcd_entry *entry, struct error *err)
{
	AUTO_FREE char *key = xformat("%.*s", (int)entry->key_size, entry->key);

	(void)err;
	json_put_integer(json, key, (int64_t)entry->value_size);
	return 0;
}

/* PREFIX LIMIT [exact|keys-only|serializable] */
static int show_range(struct run *run, struct error *err)
{
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	const struct etcd_range range = {
	        .prefix = run->arguments[0],
	        .limit = (size_t)parse_number(run->arguments[1]),
	        .is_exact = streq(run->arguments[2], "exact"),
	        .keys_only = streq(run->arguments[2], "keys-only"),
	        .serializable = streq(run->arguments[2], "serializable"),
	        .receive = show_entry,
	        .context = &run->json,
	};

	if (etcd_connect(&run->access, run->deadline, &client, err) < 0)
		return -1;
	return etcd_range(&client, &range, run->deadline, err);
}

/* KEY FILE */
static int put(struct run *run, struct error *err)
{
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	AUTO(buffer_clear) struct buffer value = {0};
	const char *key = run->arguments[0];

	if (file_read(run->arguments[1], LIMIT_OBJECT, &value, err) < 0 ||
	    etcd_connect(&run->access, run->deadline, &client, err) < 0)
		return -1;
	return etcd_put(&client, &(struct etcd_entry){key, value.data, strlen(key), value.size},
	                run->deadline, err);
}

static const struct {
	const char *name;
	int (*function)(struct run *run, struct error *err);
} VERBS[] = {
        {"cluster", show_cluster},
        {"before", check_before},
        {"after", check_after},
        {"range", show_range},
        {"put", put},
};

int main(int count, char **words)
{
	struct error err;
	int result = fail(&err, FAILURE_INPUT, "usage: driver VERB MANIFEST_DIR [ARGUMENT...]");

	for (size_t i = 0; i < LENGTH_OF(VERBS) && count >= 3; i++) {
		if (!streq(words[1], VERBS[i].name) || signals_catch(&err) < 0 || loop_open(&err) < 0)
			continue;

		struct run run = {
		        .access = etcd_access_find(words[2]),
		        .arguments = words + 3,
		        .deadline = monotonic_now() + SECONDS(50),
		};
		json_begin_object(&run.json, NULL);
		result = VERBS[i].function(&run, &err);
		json_end_object(&run.json);
		puts(run.json.out.data);
		json_writer_clear(&run.json);
		etcd_access_clear(&run.access);
		loop_close();
	}
	if (result == 0)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return err.code;
}
