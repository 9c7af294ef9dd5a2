/* Frees what the steps of `status` have gathered. */
#include "guard/job/status/node_status.h"

static void pod_status_free(struct pod_status *pod)
{
	snapshot_clear(&pod->snapshot);
	free(pod->dropped);
	hold_clear(&pod->hold);
	stored_handover_clear(&pod->handover);
	findings_clear(&pod->drift);
	admin_changes_clear(&pod->lost);
	admin_changes_clear(&pod->at_risk);
	free(pod->patches);
	free(pod->turn);
	strings_clear(&pod->duplicates);
	free(pod->damaged.items);
	component_clear(&pod->component);
	ARRAY_CLEAR(pod->sandboxes.list);
	free(pod->probes);
	pod_probes_clear(&pod->spec);
	buffer_clear(&pod->run_reason);
	free(pod->log_path);
	free(pod->log_line);
	free(pod->target_harm);
	free(pod->edited_from_harm);
	buffer_clear(&pod->next_step);
	checks_clear(&pod->checks);
	flag_differences_clear(&pod->peer_differences);
	free(pod);
}

void status_clear(struct node_status *status)
{
	ARRAY_FOREACH (pod, status->pods)
		pod_status_free(*pod);
	ARRAY_CLEAR(status->pods);
	ARRAY_FOREACH (namespace, status->namespaces) {
		installer_list_clear(&(*namespace)->installers);
		free(*namespace);
	}
	ARRAY_CLEAR(status->namespaces);
	buffer_clear(&status->diagnosis.reason);
	buffer_clear(&status->diagnosis.advice);
	checks_clear(&status->checks);
	node_certificates_clear(&status->certificates);
	etcd_cluster_clear(&status->etcd);
	kubelet_process_clear(&status->kubelet);
	free(status->admin_kubeconfig);
	strings_clear(&status->other_manifests);
	strings_clear(&status->unreadable_trials);
	strings_clear(&status->names);
	sandboxes_clear(&status->static_sandboxes);
	sandboxes_clear(&status->installer_sandboxes);
	pod_set_clear(&status->cluster_pods);
}
