/* The files with which `kubeadm upgrade --patches` keeps an admin's changes. */
#pragma once

#include "guard/job/life/kubeadm.h"

struct patches_request {
	const char *directory;
	/* kubeadm's ClusterConfiguration, or NULL if it is not known. */
	const struct value *configuration;
	struct deadline deadline;
};

struct patched_pod {
	char *pod;
	/* The changes that its patches keep, and the paths of those. */
	struct strings changes, files;
};

/* Zero is empty. */
struct patches {
	ARRAY(struct patched_pod) pods;
	/* A file was written or removed. */
	bool changed;
};

void patches_clear(struct patches *patches);

/* Writes our files in the directory, removes those of ours that are no longer needed, and leaves all others.
 */
int patches_write(struct session *session, const struct patches_request *request, struct patches *patches,
                  struct verdict *verdict, struct error *err);

/* The directory that was written last, if its files still keep exactly these changes; or NULL. The caller
 * frees it. */
char *patches_find_current(const struct store *store, enum program program,
                           const struct admin_changes *changes);
