/* What an admin needs to know first about each static pod. Changes nothing. */
#pragma once

#include "guard/job/disk.h"
#include "guard/policy/health.h"
#include "guard/policy/installer_list.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"

struct pod_status {
	struct snapshot pod;
	struct error unreadable;  /* if its code is set, the rest is incomplete */
	struct manifest identity; /* the live manifest or, if that is no Pod, a revision's */
	struct hold hold;
	struct findings drift;
	struct strings duplicates;
	struct revisions damaged;
	int64_t last_good, rollback_target;

	bool cluster_seen;
	const struct pod *mirror; /* or NULL */
	bool mirror_is_current;
	enum health health;
	struct buffer health_reason;
	msec_t restarted_at; /* the mirror pod's latest restart, or 0 */
	struct installer_list installers;
	const struct pod *failed_installer; /* the newest, if it failed and its revision is not live */

	struct buffer next_step;
};

/* Zero is empty. */
struct node_status {
	struct strings names;
	ARRAY(struct pod_status *) pods;
	bool has_manifest_dir;
	struct strings other_manifests;
	struct pod_set cluster_pods;
	struct error cluster_problem; /* why the cluster was not seen, if it was asked */
	bool cluster_down;            /* as opposed to our credentials or flags being wrong */
};

/* `only` names one static pod, or is NULL. */
int status_read_disk(const struct layout *layout, const char *only, struct node_status *status,
                     struct error *err);
/* Gives the API server a few seconds. Fails only on a signal. */
int status_ask_cluster(struct session *session, struct deadline deadline, struct node_status *status,
                       struct error *err);
/* Fills in each next step, and fails if there is drift. */
int status_conclude(struct node_status *status, struct error *err);
void status_clear(struct node_status *status);
