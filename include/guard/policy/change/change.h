/* Decides what kind of change this is, where it falls back to, and what becomes of it after an interruption.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/change.h"
#include "guard/model/snapshot.h"

/*
 * Gives the text that goes live for the bundle's manifest. It is the bundle's own, but for the restart mark:
 * that stays if to drop it would be the only change, and is renewed if only side files change, as the pod
 * would not otherwise read them.
 */
struct buffer apply_final_text(const struct live_manifest *live, const struct bundle *bundle,
                               bool side_files_change, msec_t now);

/* What the command line asks for. */
struct change_terms {
	bool is_restart;
	/* It puts back the manifest that was live last, as it was. */
	bool is_start;
	/* The restart leaves the manifest as it is, and has the runtime stop the containers. */
	bool is_in_place;
	bool confirms;
	struct trial_rules trial;
	/* `apply` and its like fit these to the change, unless a flag has set them. `install` never does. */
	bool adapts_trial;
	bool adapts_settling;
};

/* What was seen of the node. The pointers are borrowed. */
struct change_facts {
	/* history_last_working() must have been examined. */
	const struct snapshot *snapshot;
	const struct bundle *next;
	bool pod_is_down;
	/* A pod that this one needs is down too, which may be the whole cause. */
	bool dependency_is_down;
	/* What is stored of the change that made the live manifest live, or NULL. */
	const struct stored_change *earlier;
	/* From history_release_that_ran(). */
	struct release floor;
	/* The new manifest may write what the live one cannot read, or write it elsewhere. */
	bool touches_data;
	/* The data has moved on, so that history_last_working() with its own files would no longer work. */
	bool last_working_is_outdated;
};

struct change change_decide(const struct change_terms *terms, const struct change_facts *facts);

/* The change of a trial that was stored without one, as release 0.2 does. */
struct change change_of_bare_trial(const struct trial_rules *rules);

/*
 * Brings a change up to date for a process that takes its trial over. `now` and `booted_at` are on the wall
 * clock. A pod that may have served for long since is no longer undone on the terms of a fresh one.
 */
void change_resume(struct stored_change *stored, msec_t now, msec_t booted_at);

/* Where kubeadm's ClusterConfiguration has this pod's settings, or NULL if the manifest is not kubeadm's. */
const char *kubeadm_section(const struct manifest *manifest);
