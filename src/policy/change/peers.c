/* A pod's own status is not enough: it freezes when its node is lost, and a missing pod has none. */
#include "guard/policy/change/peers.h"

#include "guard/model/component.h"
#include "guard/model/selector.h"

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

static void add_peer(struct health_report *report, const struct cluster_nodes *nodes, const struct pod *pod)
{
	const struct cluster_node *node = cluster_nodes_find(nodes, pod->node);
	AUTO_FREE char *reason = NULL;

	if (node && node->is_lost)
		reason = xformat("its node %s is not Ready, so the pod's status is stale", pod->node);
	else if (!node && nodes->seen && pod->node)
		reason = xformat("its node %s does not exist, so the pod's status is stale", pod->node);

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
	/* The pod that we replace may be the very thing that this revision mends. */
	AUTO_FREE char *own_name = manifest_mirror_name(evidence->manifest, evidence->node);
	const struct pod *own = pod_set_find(evidence->pods, evidence->manifest->namespace, own_name);
	struct health_report report = health_report_new((struct health_rules){
	        .strict = true,
	        .empty_passes = true,
	        .min_healthy = min_healthy,
	});

	ARRAY_FOREACH (pod, *evidence->pods)
		if (*pod != own && !pod_finished(*pod))
			add_peer(&report, evidence->nodes, *pod);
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

	return component ? xformat("component=%s", component) : NULL;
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
