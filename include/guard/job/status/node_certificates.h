/* The certificates of a whole node: when each expires, which pods use it, and which pods are older than it.
 */
#pragma once

#include "guard/check/certificate_files.h"
#include "guard/model/check.h"

#define CHECK_CLOCK "clock"
#define CHECK_CERTIFICATE_EXPIRY "certificate-expiry"
#define CHECK_KUBECONFIGS "kubeconfigs"
#define CHECK_STALE_PODS "stale-pods"

/* One file. A kubeconfig counts with the first to expire of what it embeds. */
struct node_certificate {
	char *path;
	/* Zero if it cannot be read, and `problem` then says why. */
	struct validity validity;
	char *problem;
	bool is_authority;
	/* The kubelet presents it to the API server. */
	bool is_kubelets;
	/* The static pods that use it. It has none if it is an admin's or the kubelet's. */
	struct strings pods;
};

/* Zero is empty. */
struct node_certificates {
	struct node_certificate *items;
	size_t count;
};

/*
 * Adds those of a static pod. Returns the path of one that has changed since `started_at`, which may be 0 for
 * "never", or else NULL. The path lives as long as the list.
 */
const char *node_certificates_add_pod(struct node_certificates *all, const char *pod,
                                      const struct component *component, msec_t started_at);
/* Adds those of a kubeconfig on the host, if it is there. */
void node_certificates_add_kubeconfig(struct node_certificates *all, const char *path, bool is_kubelets);
void node_certificates_clear(struct node_certificates *all);

bool node_certificates_kubelets_has_expired(const struct node_certificates *all, msec_t now);

/*
 * Appends the first three checks above and CHECK_CERTIFICATE_DATES, each with one answer for the whole node.
 * `restart` is the command by which the pods take up new certificates.
 */
void node_certificates_check(const struct node_certificates *all, const char *node, const char *restart,
                             msec_t now, struct checks *checks);
