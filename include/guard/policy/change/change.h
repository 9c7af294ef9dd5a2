/* The choices that `apply`, `edit` and `restart` make for an admin who gives no flags. */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"
#include "guard/model/stored_trial.h"

/*
 * Gives the text that goes live for the bundle's manifest. It is the bundle's own, but for the restart mark:
 * that stays if to drop it would be the only change, and is renewed if only side files change, as the pod
 * would not otherwise read them.
 */
struct buffer apply_final_text(const struct live_manifest *live, const struct bundle *bundle,
                               bool side_files_change, msec_t now);

/* What a change would do, and to what. */
struct apply_facts {
	/* The manifest and the side files are as they are to be. */
	bool changes_nothing;
	bool is_restart;
	bool live_is_ours;
	bool live_is_confirmed;
	bool pod_is_down;
};

/* Adapts the default terms of a trial to the change. */
struct trial_rules apply_trial_rules(const struct apply_facts *facts, struct trial_rules defaults);

/* Where kubeadm's ClusterConfiguration has this pod's settings, or NULL if the manifest is not kubeadm's. */
const char *kubeadm_section(const struct manifest *manifest);
