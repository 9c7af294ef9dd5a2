/* installer-guard health: judges pods. */
#include "guard/job/pods/health.h"
#include "cli/output.h"

struct health_options {
	char *from_file;
	char *selector;
	bool all_nodes;
	bool strict;
	bool ignore_finished;
	int64_t min_healthy;
	msec_t progress_deadline;
	msec_t wait;
};

#define OPTION(member) offsetof(struct health_options, member)

static const struct flag flags[] = {
        {.name = "from-file",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(from_file),
         .letter = 'f',
         .help = "Read pods from a JSON or YAML dump, with no API server. '-' is standard input."},
        {.name = "selector",
         .type = FLAG_SELECTOR,
         .placeholder = "SELECTOR",
         .offset = OPTION(selector),
         .letter = 'l',
         .help = "Only pods with these labels."},
        {.name = "all-nodes",
         .type = FLAG_SWITCH,
         .offset = OPTION(all_nodes),
         .help = "Pods on every node, not only on this one."},
        {.name = "strict",
         .type = FLAG_SWITCH,
         .offset = OPTION(strict),
         .help = "Let no Progressing pod pass."},
        {.name = "ignore-finished",
         .type = FLAG_SWITCH,
         .offset = OPTION(ignore_finished),
         .help = "Leave out Succeeded and Failed pods."},
        {.name = "min-healthy",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(min_healthy),
         .help = "Ask for N Healthy pods, rather than that all pass."},
        {.name = "progress-deadline",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = OPTION(progress_deadline),
         .help = "A pod that has been Progressing for longer is Degraded."},
        {.name = "wait",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = OPTION(wait),
         .implied = "0",
         .help = "Wait until the pods pass, for as long as --timeout unless a duration is given."},
        {0},
};

static enum tone tone_of(const struct checked_pod *pod)
{
	if (pod->health == HEALTH_HEALTHY)
		return TONE_GOOD;
	if (pod->passes)
		return TONE_PENDING;
	return TONE_BAD;
}

static void print_table(const struct health_report *pods)
{
	struct table table = {0};

	if (pods->pods.count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "HEALTH", "GATE", "NAMESPACE", "POD", "REASON");
	ARRAY_FOREACH (pod, pods->pods)
		TABLE_ROW(&table, tone_of(pod), health_name(pod->health), pod->passes ? "pass" : "fail",
		          pod->namespace, pod->name, pod->reason);
	table_print(&table, "");
}

static void put_pods(struct json_writer *json, const struct health_report *pods)
{
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, pods->pods) {
		result_begin_pod(json, pod->namespace, pod->name, pod->reason);
		json_put_string(json, "health", health_name(pod->health));
		json_put_bool(json, "passes", pod->passes);
		json_end_object(json);
	}
	json_end_array(json);
}

static int judge_pods(struct invocation *invocation, struct health_report *pods, struct error *err)
{
	const struct health_options *options = invocation->options;
	struct session *session = &invocation->session;
	struct deadline deadline = invocation->deadline;

	/* A dump may be from anywhere, so only --node narrows it, and not the name of the node that we run
	 * on. */
	bool one_node = !options->all_nodes;
	if (options->from_file)
		one_node = invocation->common.node != NULL;
	if (one_node && invocation_find_node(invocation, err) < 0)
		return -1;
	if (!options->from_file && session_connect(session, err) < 0)
		return -1;

	if (options->wait == NOT_GIVEN)
		return health_look(session, options->from_file, options->selector, deadline, pods,
		                   &invocation->verdict, err);

	const struct query query = {
	        .namespace = session->namespace, .labels = options->selector, .node = session->node};
	if (options->wait > 0)
		deadline = deadline_in(options->wait);
	return health_wait(session, &query, deadline, pods, &invocation->verdict, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct health_options *options = invocation->options;
	const struct health_rules rules = {
	        .strict = options->strict,
	        .ignore_finished = options->ignore_finished,
	        .min_healthy = options->min_healthy,
	        .progress_deadline = later(options->progress_deadline, 0),
	};
	AUTO(health_report_clear) struct health_report pods = health_report_new(rules);
	AUTO(buffer_clear) struct buffer summary = {0};

	if (FLAG_EXCLUDES(invocation, err, "all-nodes", "node") < 0)
		return -1;
	if (FLAG_EXCLUDES(invocation, err, "from-file", "wait") < 0)
		return -1;
	if (judge_pods(invocation, &pods, err) < 0)
		return -1;

	if (invocation->json)
		put_pods(result_begin(invocation, STATE_HEALTHY), &pods);
	else
		print_table(&pods);

	if (invocation->verdict.kind == VERDICT_OK) {
		health_report_describe(&pods, &summary);
		report_state(&invocation->report,
		             &(struct notice){.state = STATE_HEALTHY, .reason = summary.data}, "%s",
		             summary.data);
	}
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Judge the pods on this node", .command = "installer-guard health"},
        {.purpose = "Wait for an etcd quorum",
         .command = "installer-guard health --all-nodes -l component=etcd --min-healthy 2 --wait"},
        {.purpose = "Judge a dump", .command = "kubectl get pods -A -o json | installer-guard health -f -"},
        {0},
};

const struct command health_command = {
        .name = "health",
        .summary = "Judge pods",
        .description =
                "Gives each pod one of Argo CD's verdicts (Healthy, Progressing, Degraded, Unknown), worst first, and passes or fails the selection as a gate before risky work. A selection with no pods fails. With -f, every pod in the file is judged unless a flag narrows them.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct health_options),
        .run = run,
};
