/* Argo CD's verdicts on a pod, and the gate built on them. See docs/rules.md. */
#pragma once

#include "guard/model/pod.h"

/* Worst first. */
enum health {
	HEALTH_DEGRADED,
	HEALTH_UNKNOWN,
	HEALTH_PROGRESSING,
	HEALTH_HEALTHY
};

const char *health_name(enum health health);
/* Appends why to `reason`. */
enum health health_judge(const struct pod *pod, struct buffer *reason);

#define EVERY_POD INT64_C(-1)

struct health_rules {
	bool strict, ignore_finished;
	bool empty_passes;
	int64_t min_healthy;      /* or EVERY_POD */
	msec_t progress_deadline; /* or 0 */
};

struct checked_pod {
	const char *namespace, *name, *reason;
	enum health health;
	bool passes;
};

/* The verdicts on a selection of pods. Set `rules` and zero the rest. */
struct health_report {
	struct health_rules rules;
	struct arena arena;
	ARRAY(struct checked_pod) pods;
	size_t healthy, failing;
	msec_t next_change; /* the wall-clock time at which a pod passes its progress deadline, or 0 */
};

void health_report_add(struct health_report *verdicts, const struct pod *pod, msec_t now);
void health_report_sort(struct health_report *verdicts);
bool health_report_passes(const struct health_report *verdicts);
/* Says why a sorted verdicts passes or fails. */
void health_report_describe(const struct health_report *verdicts, struct buffer *out);
/* Keeps the rules. */
void health_report_clear(struct health_report *verdicts);
