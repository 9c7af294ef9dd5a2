/* What `status` knows of a node. Each of its steps fills in one group of members. */
#pragma once

#include "guard/check/upgrade.h"
#include "guard/job/session.h"
#include "guard/job/status/node_certificates.h"
#include "guard/job/status/status_turn.h"
#include "guard/model/etcd_cluster.h"
#include "guard/model/layout.h"
#include "guard/node/kubelet_process.h"
#include "guard/policy/guard/installer_list.h"
#include "guard/policy/status/advice.h"
#include "guard/policy/status/diagnosis.h"
#include "guard/policy/status/peer_flags.h"
#include "guard/store/handover_file.h"
#include "guard/store/hold.h"
#include "guard/store/inspect.h"
#include "guard/store/removal_file.h"

/* It fails if the node's own kubeconfig works, and the one that we would use does not. */
#define CHECK_CREDENTIALS "credentials"

/* A fault of a manifest that was written this long ago would have shown by now. */
#define LONG_AGO MINUTES(60)

/* What is known of one namespace that has static pods or their installers. */
struct namespace_status {
	const char *name;
	bool listed; /* the API server gave its pods on this node */
	/* Another namespace whose installers count here too, or NULL. */
	const char *second;
	/* It is only another's second, so it is no fault if we may not list it. */
	bool is_optional;
	struct installer_list installers;
};

struct pod_status {
	/* From the disk. If `unreadable` has a code, the rest of this group is incomplete. */
	struct error unreadable;
	struct snapshot snapshot;
	/* The live manifest or, if that is no Pod, a revision's. It points into the snapshot, or is NULL. */
	const struct manifest *identity;
	struct component component; /* of `identity` */
	char *dropped;              /* why the kubelet refuses the live manifest, or NULL */
	struct hold hold;
	struct findings drift;
	struct admin_changes lost; /* what the last revision had, and a rewrite of the manifest has dropped */
	struct removal removal;
	struct strings duplicates;
	struct revisions damaged;
	int64_t last_good;
	int64_t rollback_target;
	bool was_only_restarted; /* that was the last change, and it was confirmed */
	msec_t rolled_back_at;   /* or 0 */
	enum trial_standing trial;
	msec_t trial_started_at;
	struct stored_handover handover; /* zero unless this pod has one open */
	bool stand_in_serves;

	/* What both sources show, and what it points to. The sandboxes are borrowed from the node's. */
	struct static_pod_evidence evidence;
	struct pod_probes spec;
	struct sandboxes sandboxes;
	struct container_probes *probes;
	struct pod_run run;

	/* From the container runtime. */
	bool probe_is_slow; /* a probe gave no answer in the time that we had for it */
	struct buffer run_reason;
	char *log_path;
	char *log_line; /* the one that explains a failure, or else the last */

	/* From the API server. */
	bool cluster_seen;
	const struct pod *failed_installer; /* the newest, if it failed and its revision is not live */
	struct turn_status *turn;           /* NULL unless its Lease was asked for, as it is large */
	struct flag_differences peer_differences;

	/* What the next `kubeadm upgrade` would drop, and the directory whose patches keep all of it, or
	 * NULL. */
	struct admin_changes at_risk;
	char *patches;

	/* From both. NULL if the pod's namespace is not known. */
	const struct installer_list *installers;

	/* Another pod was asked for. This one was read only because it may be the cause of that one's
	 * trouble. */
	bool is_hidden;

	/* What follows from all that. */
	enum pod_state state; /* that of `run`, unless the disk or a silent API server says otherwise */
	const struct runtime_container *own_crash; /* see startup_own_crash() */
	bool has_just_started;                     /* so it need not work yet */
	bool is_starting;                          /* and it does not */
	bool is_edited_lately;                     /* its manifest was written by no installer */
	/* The checks of its manifest against the node, and the first failure that can stop the pod, or NULL.
	 */
	struct checks checks;
	const struct check *fault;
	bool fault_is_new; /* the rollback target is without it */
	/* The path of a certificate or a kubeconfig that has changed since the pod started, or NULL. */
	const char *newer_certificate;
	/* Why the rollback target, and the revision that was edited, must not be made live; or NULL. */
	char *target_harm, *edited_from_harm;
	bool edit_is_upgrade;
	struct buffer next_step;
	bool needs_nothing; /* the next step says only that */
};

/* A struct diagnosis, with the pod's whole status. */
struct root_cause {
	const struct check *check;
	const struct pod_status *pod;
	const char *part;
	enum program stops;
};

/* The root cause in words. */
struct diagnosis_text {
	/* NULL if no fault was found. */
	const char *check;
	struct buffer reason, advice;
	/* A pod whose recent change may be behind a fault that is no pod's; or NULL. */
	const struct pod_status *last_change;
};

/* Zero is empty. */
struct node_status {
	/* The pods in trouble first, each before those that need it. The rest are in the order of their
	 * names. */
	ARRAY(struct pod_status *) pods;
	struct root_cause cause;
	struct diagnosis_text diagnosis;

	/* The answers of all checks, each after those that it depends on. */
	struct checks checks;
	struct node_certificates certificates;
	struct etcd_cluster etcd;
	bool quorum_is_lost_elsewhere;

	/* We are root on the machine whose kubelet runs these manifests, so what we find on it concerns them.
	 */
	bool is_on_node;
	struct kubelet_process kubelet;
	char *admin_kubeconfig; /* kubeadm's, or NULL */

	bool knows_kubeadm_configuration;
	bool has_manifest_dir;
	/* Files that the kubelet runs, and that are neither among `pods` nor a duplicate of one. */
	struct strings other_manifests;
	struct strings unreadable_trials;

	/* Each has a code if that source was asked and not seen. */
	struct error runtime_problem;
	struct error cluster_problem;
	bool cluster_unreachable; /* as opposed to our credentials or flags being wrong */

	/* What the pods point into. */
	struct strings names;
	struct sandboxes static_sandboxes;
	struct sandboxes installer_sandboxes;
	struct pod_set cluster_pods;
	ARRAY(struct namespace_status *) namespaces;
};

struct status_request {
	const struct layout *layout;
	const char *pod; /* NULL for all */
	bool offline;
	bool compares_peers;
	msec_t timeout;
};

static inline bool mirror_is_current(const struct pod_status *pod)
{
	return pod->evidence.mirror && pod->run.by_mirror != POD_NOT_STARTED;
}

/* The order in which a control plane comes up, and then all other pods. */
static inline int start_order(const struct pod_status *pod)
{
	return pod->component.program == PROGRAM_OTHER ? PROGRAM_SCHEDULER + 1 : (int)pod->component.program;
}

/* The control plane's pod whose trouble explains that of the others, or NULL. */
static inline const struct pod_status *root_cause_pod(const struct node_status *status)
{
	const struct pod_status *pod = status->cause.pod;

	return pod && pod->component.program != PROGRAM_OTHER ? pod : NULL;
}

void status_clear(struct node_status *status);
