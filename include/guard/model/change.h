/*
 * A change of one static pod, as it was decided. policy/change/change.h decides it, and everything after
 * that, `resume` included, only carries it out. docs/maintainers/formats.md has the stored format.
 */
#pragma once

#include "guard/model/baseline.h"
#include "guard/model/component.h"
#include "guard/model/stored_trial.h"

enum change_kind {
	/* The manifest is live already, as a revision. */
	CHANGE_NOTHING,
	/* The running pod stays. Someone's edit becomes a revision, or the new text means the same pod. */
	CHANGE_ADOPTION,
	/* The manifest is live already, but the trial of the run that made it live is still open. */
	CHANGE_UNFINISHED,
	CHANGE_RESTART,
	/* The node has no such pod. */
	CHANGE_NEW_POD,
	/* The pod is down, or its manifest has failed a trial. */
	CHANGE_REPAIR,
	/* A pod that works, or may, is replaced. */
	CHANGE_UPDATE,
};

/* What a failed trial does. */
enum change_fallback {
	FALLBACK_NONE,
	/* Goes to the rollback target, which the commit has written into the record. */
	FALLBACK_REVISION,
	/* Takes the manifest out again. */
	FALLBACK_REMOVAL,
};

/* Zero changes nothing, and never goes back. */
struct change {
	enum change_kind kind;
	enum change_fallback fallback;
	/* A reboot during the trial goes back before the kubelet starts. Otherwise the trial goes on after
	 * it. */
	bool goes_back_at_boot;
	/* Nothing automatic goes below this release. It may be zero. */
	struct release floor;
	struct trial_rules trial;

	/* The rest is not stored, as it has done its work by the end of the commit. */
	bool restarts_pod;
	bool pod_is_down;
	/* The guard waits until the node has been quiet. */
	bool settles;
	/* The trial is stored, so that `resume` can finish it. */
	bool stores_trial;
	/* The live manifest is broken, so the rollback target is `last_working` instead. */
	bool replaces_broken;
	int64_t last_working;
};

enum change_phase {
	CHANGE_ON_TRIAL,
	/* The trial has failed, and the rollback has begun. Side files may have gone back already. */
	CHANGE_GOING_BACK,
	/* The trial has ended with evidence against the manifest, which has stayed live. */
	CHANGE_FAILED,
};

/* What the trial's own file, whose format older releases read, has no room for. Zero is empty. */
struct stored_change {
	/* Its trial's rules are in that file. */
	struct change change;
	enum change_phase phase;
	/* That of the trial to which it belongs. */
	msec_t started_at;
	/* The wall clock at the node's boot, by which a later step of that clock shows. It may be 0. */
	msec_t booted_at;
	/* The admin's own check, or NULL. */
	char *verify;
	struct baseline baseline;
	/* From CHANGE_GOING_BACK on: the rollback target can read what etcd holds, with its own keys. */
	bool keys_go_back;
};

#define CHANGE_FORMAT_VERSION 1

void stored_change_format(const struct stored_change *stored, struct buffer *text);
/* Fills a zeroed one, which the caller clears even on failure. */
int stored_change_parse(const struct value *root, struct stored_change *stored, struct error *err);
void stored_change_clear(struct stored_change *stored);
