/* The verdicts on all of a node's installer pods, and what they add up to. */
#pragma once

#include "guard/model/pod_set.h"
#include "guard/model/verdict.h"
#include "guard/policy/guard/installer.h"

struct listed_installer {
	const char *namespace;
	const char *name;
	const char *uid;
	const char *reason;
	int64_t revision;
	enum installer_verdict verdict;
	bool being_deleted;
	/* The runtime has it, and the API server does not or was not asked. */
	bool only_on_node;
};

/* Zero is empty. It keeps nothing that points into a pod. */
struct installer_list {
	struct arena arena;
	ARRAY(struct listed_installer) pods;
};

/* What to judge. */
struct installer_evidence {
	const char *node;
	/* NULL is every namespace. */
	const char *namespace;
	/* The node's pods. Those without the installers' label are passed over. It may be NULL. */
	const struct pod_set *pods;
	/* A second namespace that counts, and any of its pods that are not among the above. Either may be
	 * NULL. */
	const char *second_namespace;
	const struct pod_set *second_pods;
	/* The runtime's sandboxes. Likewise. */
	const struct sandboxes *sandboxes;
	/* The API server knows a node of this name, which need not be the one whose runtime we asked. */
	bool node_is_known;
};

/* Replaces the list with the verdicts on the evidence. */
void installer_list_take(struct installer_list *list, const struct claim *claim,
                         const struct installer_evidence *evidence);

/* The same in steps, for pods that are not kept: add each one, and then finish. `evidence->pods` is not used.
 */
void installer_list_add(struct installer_list *list, const struct claim *claim,
                        const struct installer_evidence *evidence, const struct pod *pod);
/* Adds the installers that only the runtime has, and orders all by revision and then by name. */
void installer_list_finish(struct installer_list *list, const struct claim *claim,
                           const struct installer_evidence *evidence);
void installer_list_clear(struct installer_list *list);

size_t installer_list_count(const struct installer_list *list, enum installer_verdict verdict);
/* Names the first few pods that have the verdict, each with its reason. */
void installer_list_describe(const struct installer_list *list, enum installer_verdict verdict,
                             struct buffer *out);
/* Superseded, blocked or OK, with advice on the pod that is to blame. */
void installer_list_judge(const struct installer_list *list, struct verdict *verdict);
