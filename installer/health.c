#include "guard/job/health.h"

#include "command.h"

static void print_table(const struct health_report *verdicts)
{
	struct table table = {0};

	if (verdicts->pods.count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "HEALTH", "GATE", "NAMESPACE", "POD", "REASON");
	ARRAY_FOREACH (pod, verdicts->pods)
		TABLE_ROW(&table,
		          pod->health == HEALTH_HEALTHY ? TONE_GOOD
		          : pod->passes                 ? TONE_PENDING
		                                        : TONE_BAD,
		          health_name(pod->health), pod->passes ? "pass" : "fail", pod->namespace, pod->name,
		          pod->reason);
	table_print(&table, "");
}

static void put_pods(struct json_writer *json, const struct health_report *verdicts)
{
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, verdicts->pods) {
		result_begin_pod(json, pod->namespace, pod->name, pod->reason);
		json_put_string(json, "health", health_name(pod->health));
		json_put_bool(json, "passes", pod->passes);
		json_end_object(json);
	}
	json_end_array(json);
}

static int examine(struct invocation *invocation, struct health_report *verdicts, struct error *err)
{
	const struct options *options = &invocation->options;
	struct session *session = &invocation->session;
	bool this_node = options->from_file ? options->node != NULL : !options->all_nodes;

	if (OPTIONS_EXCLUDE(options, err, "all-nodes", "node") < 0 ||
	    OPTIONS_EXCLUDE(options, err, "from-file", "wait") < 0 ||
	    (this_node && invocation_find_node(invocation, err) < 0) ||
	    (!options->from_file && session_connect(session, err) < 0))
		return -1;
	if (options->wait < 0)
		return health_look(session, options->from_file, options->selector, verdicts, err) < 0
		               ? -1
		               : health_conclude(verdicts, session->report, err);
	if (options->wait > 0)
		session_start(session, options->wait);
	return health_wait(
	        session,
	        &(struct health_wait){.query = {session->namespace, options->selector, session->node, NULL}},
	        verdicts, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	AUTO(buffer_clear) struct buffer summary = {0};
	AUTO(health_report_clear)
	struct health_report verdicts = {
	        .rules = {.strict = options->strict,
	                  .ignore_finished = options->ignore_finished,
	                  .min_healthy = options->min_healthy,
	                  .progress_deadline = later(options->progress_deadline, 0)}};
	int outcome = examine(invocation, &verdicts, err);

	if (outcome < 0 && err->code != FAILURE_UNHEALTHY)
		return -1;
	if (invocation->json)
		put_pods(result_begin(invocation, STATE_HEALTHY, outcome, err), &verdicts);
	else
		print_table(&verdicts);
	health_report_describe(&verdicts, &summary);
	if (outcome == 0)
		report_state(&invocation->report,
		             &(struct notice){.state = STATE_HEALTHY, .reason = summary.data}, "%s",
		             summary.data);
	return outcome;
}

const struct command health_command = {
        .name = "health",
        .id = HEALTH,
        .summary = "Judge pods",
        .description = "Gives each pod one of Argo CD's verdicts (Healthy, Progressing, Degraded, Unknown), "
                       "worst first, and "
                       "passes or fails the selection as a gate before risky work. A selection with no pods "
                       "fails. With -f, "
                       "every pod in the file is judged unless a flag narrows them.",
        .examples =
                (const struct example[]){
                        {"Judge the pods on this node", "installer-guard health"},
                        {"Wait for an etcd quorum",
                         "installer-guard health --all-nodes -l component=etcd --min-healthy 2 --wait"},
                        {"Judge a dump", "kubectl get pods -A -o json | installer-guard health -f -"},
                        {0}},
        .run = run,
};
