/* Which pods `reap` selects and which it spares, as in the Kubernetes descheduler. See docs/rules.md. */
#pragma once

#include "guard/model/pod_set.h"

/* Filters are ANDed, and the values of one are ORed. An empty list or a negative number is no filter. */
struct reap_rules {
	struct strings states, exit_codes, conditions, owner_kinds; /* borrowed, as are the next three */
	struct strings excluded_owner_kinds, excluded_namespaces, unprotected;
	msec_t older_than, condition_for;
	int64_t min_restarts;
	bool include_init_containers, stuck_installers;
	const char *own_pod;
};

/* Every filter but `stuck_installers`. Appends what matched to `reason`. */
bool reap_matches(const struct reap_rules *rules, const struct pod *pod, msec_t now, struct buffer *reason);
/* Whether a later installer pod in `others` has replaced this one, and it blocks or has failed. Appends why.
 */
bool reap_is_stuck_installer(const struct pod *pod, const struct pod_set *others, struct buffer *reason);
/* Why the pod must stay, or NULL. */
const char *reap_protection(const struct reap_rules *rules, const struct pod *pod);
/* The known state that `state` looks like a misspelling of, or NULL. */
const char *reap_likely_state(const char *state);
