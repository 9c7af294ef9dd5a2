/* The verdict on one pod, in Argo CD's words. docs/pods.md has the rules. */
#pragma once

#include "guard/model/pod.h"

/* Worst first. */
enum health {
	HEALTH_DEGRADED,
	HEALTH_UNKNOWN,
	HEALTH_PROGRESSING,
	HEALTH_HEALTHY
};

struct assessment {
	enum health health;
	/* Progressing, with nothing wrong: it is starting, leaving, or running to completion. */
	bool on_course;
};

/* The verdict as Argo CD spells it. */
const char *health_name(enum health health);
/* Judges the pod, and appends why to `reason`, naming the container, node or gate that is at fault. */
struct assessment health_assess(const struct pod *pod, struct buffer *reason);
/* The same, for a caller that wants only the verdict. */
enum health health_judge(const struct pod *pod, struct buffer *reason);
