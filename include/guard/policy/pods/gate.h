/* Which gated pods are ours, and what they wait for. See docs/pods.md. */
#pragma once

#include "guard/model/names.h"
#include "guard/model/pod.h"

/* Whether the pod has the scheduling gate. If so, `index` is its place in spec.schedulingGates. */
bool gate_find(const struct pod *pod, const char *gate, size_t *index);
/* Whether it can be scheduled to no other node. `hostname` is the Node's label, or NULL if unknown. */
bool gate_is_pinned(const struct pod *pod, const char *node, const char *hostname);
/* Whether it could be scheduled to several nodes, so that no node will ever take it for its own. */
bool gate_is_unpinned(const struct pod *pod);

/* What the annotation installer-guard/after asks for: a static pod, ready at a revision or a later one. */
struct prerequisite {
	char pod[201];
	int64_t revision;
};

/* Reads "<pod>=<revision>", and returns whether it is well formed. */
bool prerequisite_parse(const char *text, struct prerequisite *prerequisite);
