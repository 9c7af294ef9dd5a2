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

struct surveyed_pod {
	const char *namespace, *name, *reason;
	int64_t revision;
	enum installer_verdict verdict;
	bool being_deleted;
};

/* The verdicts on all of a node's installer pods. Zero is an empty survey. */
struct survey {
	struct arena arena;
	ARRAY(struct surveyed_pod) pods;
};

void survey_add(struct survey *survey, const struct claim *claim, const struct pod *pod);
/* Orders the pods by revision, then by name. */
void survey_sort(struct survey *survey);
/* Replaces the survey with a sorted one of the set's installer pods, in one namespace or (NULL) in all. */
void survey_take(struct survey *survey, const struct claim *claim, const struct pod_set *pods,
                 const char *namespace);
size_t survey_count(const struct survey *survey, enum installer_verdict verdict);
/* Names the first few pods that have the verdict, each with its reason. */
void survey_describe(const struct survey *survey, enum installer_verdict verdict, struct buffer *out);
void survey_clear(struct survey *survey);
