/*
 * The terms on which a new revision is tried, and the trial as it is stored. docs/maintainers/formats.md has
 * the format.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/codec/crypto.h"
#include "guard/codec/value.h"

#define TRIAL_VERSION 1

enum rollback_policy {
	ROLLBACK_NEVER,
	/* Go back on evidence against the new pod. */
	ROLLBACK_DEGRADED,
	/* Go back unless there is evidence for it. */
	ROLLBACK_UNCONFIRMED,
};

/* As --rollback spells it. Parsing gives false for any other word. */
const char *rollback_policy_name(enum rollback_policy policy);
bool rollback_policy_parse(const char *name, enum rollback_policy *policy);

struct trial_rules {
	msec_t budget;
	/* How long the pod must stay well. */
	msec_t ready_for;
	enum rollback_policy rollback;
	/* How long the pod that is being replaced may take to stop. */
	msec_t old_grace_period;
	/*
	 * The old pod was down too, so going back gains nothing unless the new one fails. It may be unready
	 * only because it waits for a peer that has yet to be repaired.
	 */
	bool is_repair;
	/* The pod is the one that we went back to. It cannot be undone, but gets its chance as if it could.
	 */
	bool is_recovery;

	/* These three are not stored, but found anew by whoever runs the trial. */
	bool has_checks;
	/* The manifest starts a program of the control plane directly, so we know how long that takes. */
	bool knows_program;
	/* No mirror pod will ever be seen. */
	bool is_offline;
};

/* What another process needs to finish a trial. */
struct stored_trial {
	/* It owns the strings after stored_trial_from_json(). Any of them but `pod` may be NULL. */
	struct arena arena;
	const char *pod;
	struct digest manifest;
	struct trial_rules rules;
	/* The wall clock. */
	msec_t started_at;

	/* How the first process saw the node. */
	const char *node;
	const char *runtime_endpoint;
	const char *kubeconfig;
	const char *context;
	bool offline;
	const char *manifest_dir;
	/* The lock that the startup monitor shares, which going back must take. */
	const char *lock_file;
};

void stored_trial_format(const struct stored_trial *trial, struct buffer *text);
int stored_trial_from_json(const struct value *root, struct stored_trial *trial, struct error *err);
void stored_trial_clear(struct stored_trial *trial);
