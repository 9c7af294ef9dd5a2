/* What worked before a change must work after it. This puts the checks to the cluster on both sides. */
#pragma once

#include "guard/check/cluster.h"
#include "guard/check/leader.h"
#include "guard/job/session.h"
#include "guard/model/change.h"
#include "guard/policy/change/trial_step.h"

/* What the command line says about checks. It is borrowed. */
struct checkup_options {
	struct strings skipped;
	/* The admin's own check, or NULL. */
	const char *verify;
};

/* Zero has asked nothing. */
struct checkup {
	/* The answers of the latest round after the commit. */
	struct checks answers;
	/* In some round after the commit, a client has found this cluster's data. */
	bool has_seen_cluster;

	/* The rest is private. */
	const struct check *cause;
	struct cluster_checker cluster;
	struct leader_checker leader;
};

/* The node's own API server, which may be NULL, as this session reaches it. */
struct cluster_target checkup_target(const struct session *session, const struct component *api_server);

/* These functions fail only on a stop signal. This one notes in `stored` what works while `live` runs. */
int checkup_before(struct checkup *checkup, struct session *session, const struct checkup_options *options,
                   const struct manifest *live, struct stored_change *stored, struct error *err);

/* One round for the pod on trial, which runs `manifest` as `readiness` has it. */
int checkup_after(struct checkup *checkup, struct session *session, const struct stored_change *stored,
                  const struct manifest *manifest, const struct readiness *readiness,
                  struct deadline deadline, struct check_round *round, struct error *err);

/*
 * After a change of etcd was undone, and its pod has exited: disarms the NOSPACE alarm of the member that
 * `manifest` runs, if there was none before the change. It sets `is_done` unless it is worth another try.
 */
int checkup_disarm(struct session *session, const struct baseline *baseline, const struct manifest *manifest,
                   bool *is_done, struct error *err);

/* The failed answer that explains the others, or NULL. */
const struct check *checkup_cause(const struct checkup *checkup);
void checkup_clear(struct checkup *checkup);

/* Appends every name that --skip-check takes. */
void checkup_list_names(struct strings *names);
