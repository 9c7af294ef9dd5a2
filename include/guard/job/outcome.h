/* What a job did with each pod. Zero is empty. */
#pragma once

#include "guard/report/report.h"

struct outcomes {
	struct arena arena;
	ARRAY(struct notice) pods;
};

/* Copies the notice, and reports it. */
void outcomes_add(struct outcomes *outcomes, struct report *report, const struct notice *notice);
void outcomes_clear(struct outcomes *outcomes);
