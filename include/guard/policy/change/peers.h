/* Whether a static pod's peers are well enough for it to be restarted. docs/turns.md has the rules. */
#pragma once

#include "guard/model/cluster_node.h"
#include "guard/model/manifest.h"
#include "guard/model/pod_set.h"
#include "guard/policy/pods/health_report.h"

/* The pointers are borrowed. */
struct peer_evidence {
	/* What the selector matches, perhaps with our own mirror pod. */
	const struct pod_set *pods;
	const struct cluster_nodes *nodes;
	/* Ours. */
	const struct manifest *manifest;
	const char *node;
};

/*
 * A sorted report on every peer, and on each that a control-plane node lacks. `min_healthy` may be EVERY_POD.
 * The caller clears the report.
 */
struct health_report peers_judge(const struct peer_evidence *evidence, int64_t min_healthy);

/* The selector of the pod's peers on other nodes, or NULL if it is not known to have any. The caller frees
 * it. */
char *peers_selector(const struct manifest *live, const struct manifest *next);

/* Whether the selector matches the labels of a manifest, which may be unparsed. */
bool peers_select_manifest(const char *selector, const struct manifest *manifest);
/* Whether the manifest is that of an etcd member, and the report has exactly one other. */
bool peers_are_an_etcd_pair(const struct manifest *manifest, const struct health_report *peers);
