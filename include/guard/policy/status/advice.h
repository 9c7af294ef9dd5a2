/* The one thing to do next about a static pod. `status` gathers the facts, and this weighs them. */
#pragma once

#include "guard/model/component.h"
#include "guard/model/layout.h"
#include "guard/policy/status/pod_run.h"

/* For this long a crash may be part of a loop, and a new manifest may still be waiting for the kubelet. */
#define RECENTLY MINUTES(5)

/* How the disk differs from what was installed. */
enum drift_kind {
	DRIFT_NONE,
	DRIFT_LOST,    /* the live manifest is gone, or is no Pod */
	DRIFT_EDITED,  /* the live manifest is no revision's */
	DRIFT_DAMAGED, /* a file of the live revision is missing or changed */
};

enum trial_standing {
	TRIAL_STANDING_NONE,
	TRIAL_STANDING_OPEN,      /* a process is watching it */
	TRIAL_STANDING_ABANDONED, /* its process is gone */
};

enum cluster_sight {
	CLUSTER_NOT_SEEN,    /* it was not asked, or our flags or credentials are at fault */
	CLUSTER_UNREACHABLE, /* the API server did not answer */
	CLUSTER_SEEN,
};

/* A revision that may be missing. Zero is "none". */
struct maybe_revision {
	bool exists;
	int64_t number;
	/* Why it must not be made live, as in "it would be a downgrade from 1.34 to 1.33"; or NULL. */
	const char *harm;
};

/* The facts about one static pod. Zero is a pod with nothing wrong on disk, of which nothing else was seen.
 */
struct situation {
	const char *pod;
	const char *live_name; /* of its manifest */
	enum program program;

	/* From the disk. */
	const char *unreadable; /* what to do about a file that could not be read, or NULL */
	const char *duplicate;  /* the path of another file that defines the same pod, or NULL */
	bool dropped;           /* the kubelet refuses the live manifest */
	bool has_revisions;
	bool is_plain; /* no operator numbers its revisions, so kubeadm or a person may rewrite it */
	bool on_hold;
	enum drift_kind drift;
	struct maybe_revision edited_from; /* the usable revision that an edit was made to */
	struct maybe_revision rollback_target;
	const char *restore_command; /* that puts back the changes which the edit has lost, or NULL */
	bool edit_is_upgrade;        /* to drop it would be a downgrade */
	bool has_long_worked; /* the live manifest was confirmed long ago, so it is not what has changed */
	struct maybe_revision fell_back_from; /* by the startup monitor, whose manifest is still live */
	struct maybe_revision interrupted;    /* a commit that did not finish */
	bool interrupted_rollback;
	enum trial_standing trial, handover;
	bool has_root_cause; /* the node has one, whether or not it concerns this pod */
	bool manifest_missing;
	bool is_stopped, is_removed; /* it is missing because we took it out */
	bool is_edited_lately;       /* by no installer, whether or not it has revisions */
	bool manifest_is_new;        /* written so lately that the kubelet may not have acted yet */

	/* The states by the runtime alone and by the mirror pod alone. */
	enum pod_state on_node, by_mirror;

	/* From the runtime. */
	bool is_absent;
	bool is_unprobed; /* it runs, and only the kubelet can run its probe */
	bool run_predates_manifest;
	bool is_settling; /* it is not well yet, but nothing says that it will not be */
	const char *log_path;
	const char *broken_dependency; /* a static pod or other thing that it needs and that has failed, or
	                                  NULL */
	const char *slow_dependency;   /* one that runs, but did not answer its probe in time, or NULL */

	/* From the checks: what to do about a fault that they have found in this pod, or NULL. */
	const char *cure;
	bool fault_is_new; /* it came with the last change */

	/* From the API server. */
	enum cluster_sight cluster;
	const char *cluster_advice; /* how it could be seen, or NULL */
	const char *failed_installer;
	const char *failed_installer_namespace;
	const char *stuck_turn_node; /* the holder of a turn that waits for its pod, or NULL */
	const char *turn_namespace;
	const char *turn_lease;

	/* From either. */
	bool just_crashed;
	const char *blocker; /* an installer pod that can still write, or NULL */
	const char *blocker_namespace;
	bool blocker_is_being_deleted;
	const char *blocker_log_path; /* if the runtime runs it */
	const char *blocker_advice;   /* for when the runtime has nothing to add */
};

/*
 * Fills an empty buffer with the next step. The most dangerous trouble comes first. Returns false if there is
 * no trouble, and the step is to do nothing.
 */
bool advise(const struct situation *situation, const struct layout *layout, struct buffer *out);
