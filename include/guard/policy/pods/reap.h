/* Which pods `reap` selects and which it spares, as in the Kubernetes descheduler. See docs/pods.md. */
#pragma once

#include "guard/model/pod_set.h"

/* The lists are borrowed. */
struct reap_rules {
	/* A pod must match every filter, and any one value of a list. An empty list is no filter. */
	struct strings states;
	struct strings exit_codes;
	struct strings conditions; /* each TYPE=STATUS */
	struct strings owner_kinds;
	msec_t older_than;    /* negative for no filter */
	int64_t min_restarts; /* likewise */
	bool stuck_installers;

	/* How the filters are applied. */
	msec_t condition_for; /* how long a condition must have held, if positive */
	bool include_init_containers;

	/* What is spared. */
	struct strings excluded_owner_kinds;
	struct strings excluded_namespaces;
	struct strings unprotected; /* the protections that are lifted */
	const char *own_pod;        /* or NULL */
};

/* Applies the exclusions, and every filter but `stuck_installers`. Appends what matched to `reason`. */
bool reap_matches(const struct reap_rules *rules, const struct pod *pod, msec_t now, struct buffer *reason);
/* Whether this installer pod blocks or has failed, and a later one in `others` has replaced it. Appends why.
 */
bool reap_is_stuck_installer(const struct pod *pod, const struct pod_set *others, struct buffer *reason);
/* Why the pod must stay although it matches, or NULL. */
const char *reap_protection(const struct reap_rules *rules, const struct pod *pod);
