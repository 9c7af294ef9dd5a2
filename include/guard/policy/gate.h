/* Which gated pods are ours, and what they wait for. See docs/rules.md. */
#pragma once

#include "guard/model/names.h"
#include "guard/model/pod.h"

/* Whether the pod has the gate, and where. */
bool gate_find(const struct pod *pod, const char *gate, size_t *index);
/* Whether it can be scheduled to no other node. `hostname` is the Node's label, or NULL. */
bool gate_is_pinned(const struct pod *pod, const char *node, const char *hostname);

/* The annotation installer-guard/after: "<pod>=<revision>". */
struct prerequisite {
	char pod[201];
	int64_t revision;
};

bool prerequisite_parse(const char *text, struct prerequisite *prerequisite);
