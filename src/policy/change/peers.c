/* A pod's own status is not enough: it freezes when its node is lost, and a missing pod has none. */
#include "guard/policy/change/peers.h"

#include <stdio.h>

#include "guard/model/selector.h"

void node_faults_add(struct node_faults *faults, const char *node, const char *reason)
{
	ARRAY_APPEND(faults->list,
	             (struct node_fault){.node = arena_strdup(&faults->arena, node), .reason = reason});
}

const char *node_faults_find(const struct node_faults *faults, const char *node)
{
	ARRAY_FOREACH (fault, faults->list)
		if (streq(fault->node, node))
			return fault->reason;
	return NULL;
}

void node_faults_clear(struct node_faults *faults)
{
	arena_clear(&faults->arena);
	ARRAY_CLEAR(faults->list);
}

/* The first version that we see may be of any age, and the time in it is by another node's clock. */
bool heartbeats_note(struct heartbeats *heartbeats, const char *node, const char *version, msec_t now)
{
	struct heartbeat *heartbeat = heartbeats->nodes;

	while (!is_empty(heartbeat->node) && !streq(heartbeat->node, node))
		if (++heartbeat == heartbeats->nodes + LENGTH_OF(heartbeats->nodes))
			return false;

	snprintf(heartbeat->node, sizeof heartbeat->node, "%s", node);
	if (!is_empty(heartbeat->version) && !streq(heartbeat->version, version))
		heartbeat->renewed_after = heartbeat->looked_at;
	snprintf(heartbeat->version, sizeof heartbeat->version, "%s", version);
	heartbeat->looked_at = now;
	return heartbeat->renewed_after && now - heartbeat->renewed_after <= HEARTBEAT_LIFETIME;
}

static void add_failure(struct health_report *report, const char *namespace, const char *name,
                        const char *reason)
{
	const struct checked_pod checked = {
	        .namespace = arena_strdup(&report->arena, namespace),
	        .name = arena_strdup(&report->arena, name),
	        .reason = arena_strdup(&report->arena, reason),
	        .health = HEALTH_UNKNOWN,
	};

	ARRAY_APPEND(report->pods, checked);
	report->failing++;
}

static void add_peer(struct health_report *report, const struct peer_evidence *evidence,
                     const struct pod *pod)
{
	const struct cluster_nodes *nodes = evidence->nodes;
	const struct cluster_node *node = cluster_nodes_find(nodes, pod->node);
	AUTO_FREE char *reason = NULL;

	if (node && node->is_lost)
		reason = xformat("its node %s is not Ready, so the pod's status is stale", pod->node);
	else if (!node && nodes->seen && pod->node)
		reason = xformat("its node %s does not exist, so the pod's status is stale", pod->node);
	else if (evidence->faults)
		reason = xstrdup(node_faults_find(evidence->faults, pod->node));

	if (reason)
		add_failure(report, pod->namespace, pod->name, reason);
	else
		health_report_add(report, pod, 0);
}

static bool has_peer(const struct pod_set *pods, const char *node)
{
	ARRAY_FOREACH (pod, *pods)
		if (streq((*pod)->node, node) && !pod_finished(*pod))
			return true;
	return false;
}

/* A static pod of the workers is not missing from the control plane. */
static bool runs_on_control_plane(const struct peer_evidence *evidence)
{
	ARRAY_FOREACH (node, evidence->nodes->list)
		if (node->is_control_plane &&
		    (streq(node->name, evidence->node) || has_peer(evidence->pods, node->name)))
			return true;
	return false;
}

static void add_missing_peers(struct health_report *report, const struct peer_evidence *evidence)
{
	ARRAY_FOREACH (node, evidence->nodes->list) {
		if (!node->is_control_plane || streq(node->name, evidence->node) ||
		    has_peer(evidence->pods, node->name))
			continue;

		AUTO_FREE char *name = manifest_mirror_name(evidence->manifest, node->name);
		AUTO_FREE char *reason = xformat("it is missing from the control-plane node %s", node->name);
		add_failure(report, evidence->manifest->namespace, name, reason);
	}
}

struct health_report peers_judge(const struct peer_evidence *evidence, int64_t min_healthy)
{
	/* The pod that we replace may be the very thing that this revision repairs. */
	AUTO_FREE char *own_name = manifest_mirror_name(evidence->manifest, evidence->node);
	const struct pod *own = pod_set_find(evidence->pods, evidence->manifest->namespace, own_name);
	struct health_report report = health_report_new((struct health_rules){
	        .strict = true,
	        .empty_passes = true,
	        .min_healthy = min_healthy,
	});

	ARRAY_FOREACH (pod, *evidence->pods)
		if (*pod != own && !pod_finished(*pod))
			add_peer(&report, evidence, *pod);
	if (runs_on_control_plane(evidence))
		add_missing_peers(&report, evidence);
	health_report_sort(&report);
	return report;
}

static const struct value *labels_of(const struct manifest *manifest)
{
	return value_get(value_get(manifest->document.root, "metadata"), "labels");
}

/* Other static pods have this label too, but only the control plane's are on each control-plane node. */
static const char *control_plane_component(const struct manifest *manifest)
{
	const char *component = value_text(labels_of(manifest), "component");

	if (program_of_executable(component) != PROGRAM_OTHER)
		return component;
	if (streq(value_text(labels_of(manifest), "tier"), "control-plane") && !is_empty(component) &&
	    is_label_value(component))
		return component;
	return NULL;
}

char *peers_selector(const struct manifest *live, const struct manifest *next)
{
	/* The peers have the labels that are live here, whatever the change does to ours. */
	const char *component = text_or(control_plane_component(live), control_plane_component(next));

	if (component)
		return xformat("component=%s", component);
	if (program_of(live) != PROGRAM_OTHER || program_of(next) != PROGRAM_OTHER)
		return xstrdup("");
	return NULL;
}

bool peers_is_mirror_of(const struct pod *pod, const char *name)
{
	return pod->annotations.mirror && pod->node &&
	       streq(after_prefix(after_prefix(pod->name, name), "-"), pod->node);
}

bool peers_select_manifest(const char *selector, const struct manifest *manifest)
{
	AUTO(selector_clear) struct selector parsed = {0};
	struct error ignored = {0};
	struct pod pod = {0};

	if (!manifest->name || selector_parse(selector, &parsed, &ignored) < 0)
		return false;

	VALUE_FOREACH (label, labels_of(manifest))
		ARRAY_APPEND(pod.labels,
		             (struct label){.key = label->key, .value = text_or(label->text, "")});
	bool matches = selector_matches(&parsed, &pod);
	ARRAY_CLEAR(pod.labels);
	return matches;
}

bool peers_are_an_etcd_pair(const struct manifest *manifest, const struct health_report *peers)
{
	return program_of(manifest) == PROGRAM_ETCD && peers->pods.count == 1;
}

bool etcd_member_can_restart(const struct etcd_cluster *cluster, struct buffer *reason)
{
	return etcd_restart_cost(cluster, etcd_local_member(cluster), reason) == ETCD_RESTART_SAFE;
}

void peers_judge_etcd(const struct etcd_cluster *cluster, size_t expected_members, struct verdict *verdict)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	size_t voters = etcd_voter_count(cluster);

	*verdict = (struct verdict){.kind = VERDICT_OK};
	switch (etcd_restart_cost(cluster, etcd_local_member(cluster), &reason)) {
	case ETCD_RESTART_UNKNOWN:
	case ETCD_RESTART_SAFE:
	case ETCD_RESTART_NO_MEMBER:
		return;
	case ETCD_RESTART_ONLY_VOTER:
	case ETCD_RESTART_ONE_OF_TWO:
		if (expected_members <= voters)
			return;
		verdict_set(
		        verdict, VERDICT_UNHEALTHY,
		        "a restart would cost etcd its quorum: %zu nodes have its pod, but it has only %zu voter%s",
		        expected_members, voters, plural(voters));
		verdict_advise(
		        verdict,
		        "Add or promote the member that is missing; if there is meant to be none, use --min-healthy");
		return;
	case ETCD_RESTART_COSTS_QUORUM:
		verdict_set(verdict, VERDICT_UNHEALTHY, "a restart would cost etcd its quorum: %s",
		            reason.data);
		break;
	case ETCD_RESTART_NO_QUORUM:
		verdict_set(verdict, VERDICT_UNHEALTHY, "%s", reason.data);
		break;
	}
	verdict_advise(verdict, "Bring that member back first: run 'installer-guard status' on its node");
}

void peers_judge_etcd_repair(const struct etcd_cluster *cluster, struct verdict *verdict)
{
	const struct etcd_member *ours = etcd_local_member(cluster);

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (ours && ours->is_caught_up)
		peers_judge_etcd(cluster, 0, verdict);
}
