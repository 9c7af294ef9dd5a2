/* Keeps the peers and the Nodes in view, and words what policy/change/peers.c makes of them. */
#include "guard/job/change/peers.h"

#include "guard/kube/names.h"
#include "guard/policy/change/peers.h"

void peers_open(struct peers *peers, struct session *session, const struct peer_rules *rules,
                const struct manifest *manifest)
{
	const struct watch_options options = session_watch_options(session);
	const struct query query = {.namespace = text_or(rules->namespace, manifest->namespace),
	                            .labels = rules->selector};

	*peers = (struct peers){.session = session, .rules = *rules, .manifest = manifest};
	peers->rules.namespace = query.namespace;
	pod_watch_open(&peers->pods, session->client, &query, &options, NULL);
	node_watch_open(&peers->nodes, session->client, &options);
}

void peers_clear(struct peers *peers)
{
	pod_watch_clear(&peers->pods);
	node_watch_clear(&peers->nodes);
}

static int sync_nodes(struct peers *peers, struct deadline deadline, struct error *err)
{
	struct watch *watch = &peers->nodes.watch;
	struct error problem = {0};

	if (!watch->client || watch_sync(watch, deadline, &problem) == 0)
		return 0;
	if (!watch->forbidden) {
		*err = problem;
		return -1;
	}

	report_warning(
	        peers->session->report,
	        "a peer that is missing or on a lost node cannot be seen, as these credentials may not list Nodes; bind the role installer-guard-turn");
	node_watch_clear(&peers->nodes);
	return 0;
}

/* A mistyped namespace or selector would otherwise look like a cluster of one. */
static int check_names(struct peers *peers, const struct manifest *live, struct deadline deadline,
                       struct error *err)
{
	const struct peer_rules *rules = &peers->rules;

	if (kube_check_exists(peers->session->client, NULL, rules->namespace, deadline, err) < 0)
		return -1;
	if (peers_select_manifest(rules->selector, peers->manifest) ||
	    peers_select_manifest(rules->selector, live))
		return 0;

	error_set(
	        err, FAILURE_INPUT,
	        "--require-healthy: the selector %s matches no pod in namespace %s, nor this manifest's labels",
	        rules->selector, rules->namespace);
	return fail_advising(err, "Check its spelling against 'kubectl get pods -n %s --show-labels'",
	                     shell_word(rules->namespace).text);
}

static void word_unhealthy(const struct peers *peers, const struct health_report *report,
                           struct verdict *verdict)
{
	AUTO(buffer_clear) struct buffer summary = {0};
	const struct checked_pod *worst = report->pods.items;

	health_report_describe(report, &summary);
	verdict_set(verdict, VERDICT_UNHEALTHY, "%s", summary.data);
	if (!worst || worst->health == HEALTH_HEALTHY) {
		verdict_advise(verdict, "Check the selector and the namespace");
		return;
	}

	verdict_blame(verdict, worst->namespace, worst->name);
	if (pod_set_find(&peers->pods.pods, worst->namespace, worst->name))
		verdict_advise(verdict, "Look at it with 'kubectl describe pod -n %s %s'",
		               shell_word(worst->namespace).text, shell_word(worst->name).text);
	else
		verdict_advise(
		        verdict,
		        "Run 'installer-guard status' on that node; if it is not meant to have the pod, use --min-healthy");
}

int peers_look(struct peers *peers, const struct manifest *live, struct deadline deadline,
               struct verdict *verdict, struct error *err)
{
	if (sync_nodes(peers, deadline, err) < 0)
		return -1;
	if (watch_sync(&peers->pods.watch, deadline, err) < 0)
		return -1;
	if (!peers->names_checked && peers->pods.pods.count == 0 &&
	    check_names(peers, live, deadline, err) < 0)
		return -1;
	peers->names_checked = true;

	const struct peer_evidence evidence = {
	        .pods = &peers->pods.pods,
	        .nodes = &peers->nodes.nodes,
	        .manifest = peers->manifest,
	        .node = peers->session->node,
	};
	AUTO(health_report_clear)
	struct health_report report = peers_judge(&evidence, peers->rules.min_healthy);

	peers->are_none = report.pods.count == 0;
	peers->are_an_etcd_pair = peers_are_an_etcd_pair(peers->manifest, &report);
	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!health_report_passes(&report))
		word_unhealthy(peers, &report, verdict);
	return 0;
}

void peers_ask_again(struct peers *peers)
{
	watch_ask_again(&peers->pods.watch);
	watch_ask_again(&peers->nodes.watch);
}

int peers_arm(struct peers *peers, struct deadline deadline, msec_t *wake, struct error *err)
{
	if (peers->nodes.watch.client && watch_arm(&peers->nodes.watch, deadline, wake, err) < 0)
		return -1;
	return watch_arm(&peers->pods.watch, deadline, wake, err);
}
