/* The checks of what all static pods rest on: the disks, the container runtime and the kubelet. They only
 * read. */
#pragma once

#include "guard/model/check.h"
#include "guard/node/kubelet_process.h"
#include "guard/node/runtime.h"

#define CHECK_DISK "disk"
#define CHECK_RUNTIME "runtime"
#define CHECK_PAUSE_IMAGE "pause-image"
#define CHECK_CGROUP_DRIVER "cgroup-driver"
#define CHECK_SWAP "swap"
#define CHECK_KUBELET "kubelet"
#define CHECK_NODE_NAME "node-name"

/* The pointers are borrowed. */
struct host {
	const char *node;
	const struct kubelet_process *kubelet;
	/* The directories that the static pods write to, besides the kubelet's own. */
	const struct strings *directories;

	/* NULL if it could not be opened. */
	struct runtime *runtime;
	/* The admin has told us to do without it. */
	bool runtime_is_unwanted;
	/* Why it did not answer, or NULL. */
	const char *runtime_problem;
	const struct sandboxes *static_sandboxes;
	/* Some static pod has no sandbox that is up. */
	bool lacks_sandbox;
};

/* Appends the answers. Call it only on a machine that is set up to run a kubelet. It fails only on a signal.
 */
int check_host(const struct host *host, msec_t deadline, struct checks *checks, struct error *err);
