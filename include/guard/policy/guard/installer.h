/* Whether one installer pod can still write. The rules and their reasons are in docs/guard.md. */
#pragma once

#include "guard/model/names.h"
#include "guard/model/runtime.h"

#define INSTALLER_SELECTOR "app=installer"

/* Who is asking. */
struct claim {
	/* The revision that we are about to install, or NO_REVISION. */
	int64_t revision;
	bool allow_downgrade;
	/* We run in a pod, and this is its name if POD_NAME gives it. */
	bool in_pod;
	const char *own_pod;
	/* The pods named in --ignore-pod. They are borrowed. */
	struct strings ignored;
};

enum installer_verdict {
	INSTALLER_TERMINATED,
	INSTALLER_BLOCKING,
	INSTALLER_NEWER,
	INSTALLER_SELF,
	INSTALLER_IGNORED,
};

const char *installer_verdict_name(enum installer_verdict verdict);

/* What an installer pod's name says. */
struct attempt {
	/* NO_REVISION if the name has none. */
	int64_t revision;
	/* It is -1 for the first attempt. */
	int64_t retry;
};

/* Reads `installer-<revision>[-retry-<n>]-<node>`. False unless the name starts with "installer-". */
bool attempt_parse(const char *name, const char *node, struct attempt *attempt);
/* Orders by revision, then by retry. */
int attempt_compare(const struct attempt *a, const struct attempt *b);

bool has_installer_label(const struct pod *pod);
/* Whether activity in this pod says that the node is not quiet. */
bool installer_disturbs(const struct claim *claim, const struct pod *pod);

/* A container of the sandbox that runs or may yet run, or NULL. */
const struct runtime_container *installer_live_container(const struct sandbox *sandbox);

/* The functions below append why to `reason`. */

/* Whether the pod's status shows that it will never run again. */
bool installer_terminated(const struct pod *pod, struct buffer *reason);
/* Judges by the pod's status alone. */
enum installer_verdict installer_judge(const struct claim *claim, const struct pod *pod,
                                       struct buffer *reason);
/* Judges by the runtime's installer sandboxes too, which know better than the status. */
enum installer_verdict installer_judge_on_node(const struct claim *claim, const struct pod *pod,
                                               const struct sandboxes *sandboxes, struct buffer *reason);
/* Judges a sandbox that has a live container, and no pod that we can see. */
enum installer_verdict installer_judge_sandbox(const struct claim *claim, const struct sandbox *sandbox,
                                               const char *node, struct buffer *reason);
