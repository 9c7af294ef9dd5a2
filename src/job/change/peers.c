/* Keeps the peers and the Nodes in view, and words what policy/change/peers.c makes of them. */
#include "guard/job/change/peers.h"

#include <inttypes.h>

#include "guard/etcd/cluster.h"
#include "guard/kube/lease.h"
#include "guard/kube/names.h"
#include "guard/node/control_plane.h"

static bool is_mirror_of_ours(void *context, const struct pod *pod)
{
	const struct peers *peers = context;

	return peers_is_mirror_of(pod, peers->manifest->name);
}

void peers_open(struct peers *peers, struct session *session, const struct peer_rules *rules,
                const struct manifest *manifest)
{
	const struct watch_options options = session_watch_options(session);
	const struct query query = {.namespace = text_or(rules->namespace, manifest->namespace),
	                            .labels = text_or(rules->selector, NULL)};
	const struct pod_observer by_name = {.keep = is_mirror_of_ours, .context = peers};

	*peers = (struct peers){.session = session, .rules = *rules, .manifest = manifest};
	peers->rules.namespace = query.namespace;
	pod_watch_open(&peers->pods, session->client, &query, &options, query.labels ? NULL : &by_name);
	node_watch_open(&peers->nodes, session->client, NULL, &options);
}

void peers_clear(struct peers *peers)
{
	pod_watch_clear(&peers->pods);
	node_watch_clear(&peers->nodes);
	api_servers_clear(&peers->api_servers);
	node_faults_clear(&peers->faults);
	etcd_cluster_clear(&peers->etcd);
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
	if (is_empty(rules->selector) || peers_select_manifest(rules->selector, peers->manifest) ||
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

	const struct pod *pod = pod_set_find(&peers->pods.pods, worst->namespace, worst->name);
	if (pod && node_faults_find(&peers->faults, pod->node))
		verdict_advise(verdict, "Run 'installer-guard status' on %s", pod->node);
	else if (pod)
		verdict_advise(verdict, "Look at it with 'kubectl describe pod -n %s %s'",
		               shell_word(worst->namespace).text, shell_word(worst->name).text);
	else
		verdict_advise(
		        verdict,
		        "Run 'installer-guard status' on that node; if it is not meant to have the pod, use --min-healthy");
}

static void judge(struct peers *peers, struct verdict *verdict)
{
	const struct peer_evidence evidence = {
	        .pods = &peers->pods.pods,
	        .nodes = &peers->nodes.nodes,
	        .faults = &peers->faults,
	        .manifest = peers->manifest,
	        .node = peers->session->node,
	};
	AUTO(health_report_clear)
	struct health_report report = peers_judge(&evidence, peers->rules.min_healthy);

	peers->are_none = report.pods.count == 0;
	peers->are_an_etcd_pair = peers_are_an_etcd_pair(peers->manifest, &report);
	if (etcd_local_member(&peers->etcd))
		peers->are_an_etcd_pair = etcd_voter_count(&peers->etcd) == 2;
	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!health_report_passes(&report))
		word_unhealthy(peers, &report, verdict);
}

int peers_look(struct peers *peers, const struct manifest *live, struct deadline deadline,
               struct verdict *verdict, struct error *err)
{
	api_servers_clear(&peers->api_servers);
	node_faults_clear(&peers->faults);
	if (sync_nodes(peers, deadline, err) < 0)
		return -1;
	if (watch_sync(&peers->pods.watch, deadline, err) < 0)
		return -1;
	if (!peers->names_checked && peers->pods.pods.count == 0 &&
	    check_names(peers, live, deadline, err) < 0)
		return -1;
	peers->names_checked = true;

	judge(peers, verdict);
	return 0;
}

/*
 * Silence may only mean that we cannot get there, as from a pod or through a firewall. We take it so if every
 * peer is silent, or if even our own node is out of reach.
 */
static bool are_out_of_reach(const struct api_servers *servers, const char *own_node)
{
	bool all_peers_are_silent = true, any_answered = false;

	ARRAY_FOREACH (server, *servers) {
		any_answered |= server->state == API_SERVER_READY || server->state == API_SERVER_UNREADY;
		if (!streq(server->node, own_node) && server->state != API_SERVER_SILENT)
			all_peers_are_silent = false;
	}
	return all_peers_are_silent || !any_answered;
}

bool peers_api_server_is_down(const struct peers *peers, const char *node)
{
	const struct api_server *server = api_servers_find(&peers->api_servers, node);

	return server && server->state != API_SERVER_READY && server->state != API_SERVER_NOT_ASKED &&
	       !are_out_of_reach(&peers->api_servers, peers->session->node);
}

static int ask_api_servers(struct peers *peers, const struct manifest *manifest, const struct strings *nodes,
                           struct deadline deadline, struct error *err)
{
	struct client *client = peers->session->client;
	struct node_faults *faults = &peers->faults;
	AUTO_FREE char *selector = peers_selector(manifest, manifest);

	if (api_servers_list(&peers->api_servers, client, manifest, selector, deadline, err) < 0)
		return -1;
	if (api_servers_ask(&peers->api_servers, client, err) < 0)
		return -1;

	ARRAY_FOREACH (name, *nodes) {
		const struct api_server *server = api_servers_find(&peers->api_servers, *name);
		const struct cluster_node *node = cluster_nodes_find(&peers->nodes.nodes, *name);

		if (peers_api_server_is_down(peers, *name))
			node_faults_add(faults, *name,
			                arena_format(&faults->arena,
			                             "the API server on %s does not serve at %s", *name,
			                             server->address));
		else if (!server && node && node->is_control_plane &&
		         program_of(peers->manifest) == PROGRAM_ETCD)
			node_faults_add(faults, *name,
			                arena_format(&faults->arena, "the API server on %s has no mirror pod",
			                             *name));
	}
	return 0;
}

/* Without the right to list Leases, or with a kubelet that keeps none, there is nothing to go by. */
static int hear_kubelet(struct peers *peers, const char *node, struct heartbeats *heartbeats,
                        struct deadline deadline, struct error *err)
{
	struct kubelet_lease lease;
	bool is_heard;

	if (kubelet_lease_get(peers->session->client, node, deadline, &lease, err) < 0)
		return -1;
	if (is_empty(lease.version))
		return 0;

	/* With no time to see a renewal, as in a dry run, we must go by the other node's clock. */
	if (deadline_length(deadline) < HEARTBEAT_LIFETIME)
		is_heard = wall_now() - lease.renewed_at < HEARTBEAT_LIFETIME;
	else
		is_heard = heartbeats_note(heartbeats, node, lease.version, monotonic_now());
	if (!is_heard)
		node_faults_add(
		        &peers->faults, node,
		        arena_format(
		                &peers->faults.arena,
		                "we cannot ask it, and have not yet seen the kubelet on %s renew its Lease",
		                node));
	return 0;
}

int peers_ask_etcd(struct peers *peers, const struct peer_question *question, struct error *err)
{
	AUTO(component_clear) struct component etcd = component_of(question->etcd);
	AUTO(component_clear) struct component api_server = {0};
	struct report *report = peers->session->report;
	msec_t began = monotonic_now();

	if (question->api_server)
		api_server = component_of(question->api_server);
	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_of(&etcd, &api_server);

	if (etcd_cluster_ask(&access, began + ETCD_PATIENCE, &peers->etcd, err) < 0)
		return -1;
	if (peers->etcd.sight == ETCD_SEEN)
		report_detail(report, 2, "asked etcd's %zu member%s in %" PRId64 " ms",
		              peers->etcd.members.count, plural(peers->etcd.members.count),
		              monotonic_now() - began);
	else
		report_detail(report, 2, "etcd cannot be asked: %s", peers->etcd.problem);
	return 0;
}

int peers_ask(struct peers *peers, const struct peer_question *question, struct deadline deadline,
              struct verdict *verdict, struct error *err)
{
	AUTO(strings_clear) struct strings nodes = {0};
	const char *own_node = peers->session->node;

	ARRAY_FOREACH (pod, peers->pods.pods)
		if ((*pod)->node && !streq((*pod)->node, own_node) && !pod_finished(*pod))
			strings_add_once(&nodes, (*pod)->node);

	if (question->etcd) {
		int64_t least = peers->rules.min_healthy;

		if (peers_ask_etcd(peers, question, err) < 0)
			return -1;
		peers_judge_etcd(&peers->etcd, 1 + (least == EVERY_POD ? nodes.count : (size_t)least),
		                 verdict);
		if (verdict->kind != VERDICT_OK)
			return 0;
	}
	if (question->api_server && ask_api_servers(peers, question->api_server, &nodes, deadline, err) < 0)
		return -1;

	ARRAY_FOREACH (node, nodes) {
		const struct api_server *server = api_servers_find(&peers->api_servers, *node);
		bool has_answered = server && server->state == API_SERVER_READY;

		/* If etcd was seen but has no member here, then what it said is of some other cluster. */
		if (question->etcd)
			has_answered = etcd_local_member(&peers->etcd) != NULL;
		if (!has_answered && hear_kubelet(peers, *node, question->heartbeats, deadline, err) < 0)
			return -1;
	}
	judge(peers, verdict);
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
	if (!peers->pods.watch.client)
		return 0;
	return watch_arm(&peers->pods.watch, deadline, wake, err);
}

bool peers_are_an_external_etcd(struct session *session, const struct manifest *live)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(peers_clear) struct peers peers = {.session = session};
	struct error ignored = {0};

	if (program_of(live) != PROGRAM_ETCD || control_plane_find(&plane, PROGRAM_API_SERVER))
		return false;
	if (peers_ask_etcd(&peers, &(struct peer_question){.etcd = live}, &ignored) < 0)
		return false;

	const struct etcd_member *ours = etcd_local_member(&peers.etcd);
	return ours && ours->answered;
}
