/* The verdicts on a selection of pods, and whether it passes as a gate before risky work. */
#pragma once

#include "guard/policy/pods/health.h"

#define EVERY_POD INT64_C(-1)

struct health_rules {
	bool strict;              /* only a Healthy pod passes */
	bool ignore_finished;     /* Succeeded and Failed pods are left out */
	bool empty_passes;        /* a selection of no pods passes */
	int64_t min_healthy;      /* how many must be Healthy; with EVERY_POD, all must pass */
	msec_t progress_deadline; /* after which Progressing is Degraded, or 0 */
};

struct checked_pod {
	const char *namespace;
	const char *name;
	const char *reason;
	enum health health;
	bool passes;
};

struct health_report {
	struct health_rules rules;
	struct arena arena;
	ARRAY(struct checked_pod) pods;
	size_t healthy;
	size_t failing;
	msec_t next_change; /* the wall-clock time at which a pod passes its progress deadline, or 0 */
};

/* A report with no pods. */
struct health_report health_report_new(struct health_rules rules);
/* Judges the pod at the wall-clock time `now`. The report keeps nothing that points into it. */
void health_report_add(struct health_report *report, const struct pod *pod, msec_t now);
/* Puts the worst pod first. */
void health_report_sort(struct health_report *report);
/* Whether the selection passes under the report's rules. */
bool health_report_passes(const struct health_report *report);
/* Appends why a sorted report passes or fails. */
void health_report_describe(const struct health_report *report, struct buffer *out);
/* Frees the pods, and keeps the rules. */
void health_report_clear(struct health_report *report);
