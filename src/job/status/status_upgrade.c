/* job/life/kubeadm finds the changes. This adds whether the patches that were written last keep them. */
#include "status_upgrade.h"

#include "guard/job/life/patches.h"
#include "guard/policy/change/change.h"

/* Someone is waiting at a terminal. */
#define TIME_TO_ASK 2500

int status_foresee_upgrade(struct session *session, struct node_status *status, struct error *err)
{
	AUTO(document_clear) struct document configuration = {0};
	AUTO(store_close) struct store store = {0};
	struct error ignored;
	bool has_asked = false;

	if (store_open(session->layout, &store, err) < 0)
		return error_keep(err, &ignored);
	ARRAY_FOREACH (each, status->pods) {
		struct pod_status *pod = *each;

		if (pod->is_hidden || pod->unreadable.code || !pod->identity ||
		    !kubeadm_section(pod->identity))
			continue;
		if (pod->cluster_seen && !has_asked) {
			has_asked = true;
			if (kubeadm_read_configuration(session, deadline_in(TIME_TO_ASK), &configuration,
			                               err) < 0 &&
			    error_keep(err, &ignored) < 0)
				return -1;
		}
		kubeadm_find_at_risk(&store, &pod->snapshot, configuration.root, &pod->at_risk);
		if (pod->at_risk.names.count > 0)
			pod->patches = patches_find_current(&store, pod->component.program, &pod->at_risk);
	}
	status->knows_kubeadm_configuration = configuration.root != NULL;
	return 0;
}
