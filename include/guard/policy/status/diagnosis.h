/* Picks the one fault of a node that explains the others. docs/status.md has the order. */
#pragma once

#include "guard/model/check.h"
#include "guard/model/component.h"

/* A static pod. Zero is one with nothing against it. */
struct suspect {
	enum program program;
	bool is_ill;
	/* It is not well yet, and nothing says that it will not be. */
	bool is_starting;
	/* It runs, with a certificate that has been replaced since. */
	bool is_stale;
	/* What is wrong with its manifest, its files or its data, if that can stop it; or NULL. */
	const struct check *fault;
};

/* The pointers are borrowed. */
struct symptoms {
	const struct checks *checks;
	/* In the order in which a control plane comes up. */
	const struct suspect *pods;
	size_t pod_count;
	/* The kubelet does not start with such a certificate. */
	bool kubelet_certificate_has_expired;
	/* etcd has no quorum, and nothing that is done to this node's member would bring one back. */
	bool quorum_is_lost_elsewhere;
	/* Another node has the turn, and so its member of etcd is expected to be down. */
	bool peer_is_restarting;
};

/* With neither a check nor a pod, no fault was found that explains anything. */
struct diagnosis {
	const struct check *check;
	/* The pod that is at fault, or NULL. With no check, all we know is that it fails. */
	const struct suspect *pod;
	/* What the other pods are told to wait for, such as "the kubelet". NULL if it is `pod`, or none. */
	const char *part;
	/* The program that cannot work for it. PROGRAM_OTHER stands for every pod. */
	enum program stops;
};

struct diagnosis diagnose(const struct symptoms *symptoms);
