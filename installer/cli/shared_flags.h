/*
 * Groups of flags that several commands take. A command puts the group's struct in its options, and the row
 * {.group = guard_flags, .offset = OPTION(guard)} in its table.
 */
#pragma once

#include "cli/invocation.h"
#include "guard/job/guard/guard.h"
#include "guard/model/stored_trial.h"

/* How to wait for other installers. */
struct guard_options {
	msec_t settle;
	msec_t min_wait;
	struct strings ignored_pods;
};

extern const struct flag guard_flags[];
/* Only --ignore-pod, for a command that looks once. It is stored in a `struct guard_options` too. */
extern const struct flag ignore_pod_flags[];

/* Checks the options and POD_NAME, and makes the rules. `revision` is ours, or NO_REVISION. */
int guard_rules_from(struct invocation *invocation, const struct guard_options *options, int64_t revision,
                     struct guard_rules *rules, struct error *err);

/* How to confirm that the new pod is ready. */
struct confirmation_options {
	msec_t wait_ready; /* or NOT_GIVEN */
	msec_t ready_for;
	char *verify;
};

extern const struct flag confirmation_flags[];
/* Only --ready-for. It is stored in a `struct confirmation_options` too. */
extern const struct flag ready_for_flags[];

/* Warns if no pod could be confirmed in the time that is given, and fails if that would undo a good change.
 */
int trial_rules_from(struct invocation *invocation, const struct confirmation_options *options,
                     enum rollback_policy rollback, struct trial_rules *rules, struct error *err);

/* Only --skip-check. It is stored in a `struct strings`. */
extern const struct flag skip_check_flags[];

/* Fails for a name that no check has, as a slip would leave that check in force. */
int skipped_checks_validate(const struct strings *skipped, struct error *err);

/* Only --pod-manifests-lock-file. It is stored in a `char *`. */
extern const struct flag manifests_lock_flags[];

/* Which pods on other nodes must be well. */
struct peer_options {
	char *selector;
	int64_t min_healthy; /* or NOT_GIVEN, which is EVERY_POD */
};

extern const struct flag peer_flags[];
