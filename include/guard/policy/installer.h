/* Which installer pods can still write. The rules and their reasons are in docs/rules.md. */
#pragma once

#include "guard/model/names.h"
#include "guard/model/pod_set.h"

#define INSTALLER_SELECTOR "app=installer"

/* Who is asking. */
struct claim {
	int64_t revision; /* or NO_REVISION */
	bool allow_downgrade;
	bool in_pod;
	const char *own_pod;
	struct strings ignored; /* borrowed */
};

enum installer_verdict {
	INSTALLER_TERMINATED,
	INSTALLER_BLOCKING,
	INSTALLER_NEWER,
	INSTALLER_SELF,
	INSTALLER_IGNORED,
};

struct attempt {
	int64_t revision; /* or NO_REVISION */
	int64_t retry;    /* -1 for the first attempt */
};

/* Reads `installer-<revision>[-retry-<n>]-<node>`. False unless the name starts with "installer-". */
bool attempt_parse(const char *name, const char *node, struct attempt *attempt);
/* Orders by revision, then by retry. */
int attempt_compare(const struct attempt *a, const struct attempt *b);
bool has_installer_label(const struct pod *pod);
/* Both append why to `reason`. */
bool installer_terminated(const struct pod *pod, struct buffer *reason);
enum installer_verdict installer_judge(const struct claim *claim, const struct pod *pod,
                                       struct buffer *reason);
/* Whether activity in this pod says that the node is not quiet. */
bool installer_disturbs(const struct claim *claim, const struct pod *pod);
const char *installer_verdict_name(enum installer_verdict verdict);

struct listed_installer {
	const char *namespace, *name, *reason;
	int64_t revision;
	enum installer_verdict verdict;
	bool being_deleted;
};

/* The verdicts on all of a node's installer pods. Zero is an empty installers. */
struct installer_list {
	struct arena arena;
	ARRAY(struct listed_installer) pods;
};

void installer_list_add(struct installer_list *installers, const struct claim *claim, const struct pod *pod);
/* Orders the pods by revision, then by name. */
void installer_list_sort(struct installer_list *installers);
/* Replaces the installers with a sorted one of the set's installer pods, in one namespace or (NULL) in all.
 */
void installer_list_take(struct installer_list *installers, const struct claim *claim,
                         const struct pod_set *pods, const char *namespace);
size_t installer_list_count(const struct installer_list *installers, enum installer_verdict verdict);
/* Names the first few pods that have the verdict, each with its reason. */
void installer_list_describe(const struct installer_list *installers, enum installer_verdict verdict,
                             struct buffer *out);
void installer_list_clear(struct installer_list *installers);
