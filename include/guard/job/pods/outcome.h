/* What a job did, or would do, to each of several pods. */
#pragma once

#include "guard/report/report.h"

/* Zero is empty. It owns its strings. */
struct outcomes {
	struct arena arena;
	ARRAY(struct notice) pods;
};

/* Tells the journal and the terminal about one pod. */
void outcome_report(struct report *report, const struct notice *notice);

/* Keeps a copy, for the table or the JSON at the end. */
void outcomes_add(struct outcomes *outcomes, const struct notice *notice);
/* Drops the outcomes in any other state. */
void outcomes_keep_only(struct outcomes *outcomes, enum state state);
/* Frees them, and leaves the list empty. */
void outcomes_clear(struct outcomes *outcomes);
