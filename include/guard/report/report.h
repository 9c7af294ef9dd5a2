/* Tells the journal, standard error and the service manager what happens. Any text is safe to pass. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"
#include "guard/report/state.h"

struct report {
	/* Set these as they become known. The strings are borrowed. */
	const char *node, *namespace;
	int64_t revision; /* or negative */
	int64_t verbosity;

	bool stderr_is_journal, terminal, colour;
	char *culprit, *culprit_namespace;
	void *said, *said_before;
	char *progress;
	msec_t progress_deadline, progress_drawn_at;
	msec_t watchdog_interval, watchdog_due;
};

struct notice {
	enum state state;
	const char *namespace; /* if not the report's */
	const char *pod, *reason;
};

void report_open(struct report *report);
void report_close(struct report *report);

void report_state(struct report *report, const struct notice *notice, const char *format, ...) PRINTF_LIKE(3);
void report_warning(struct report *report, const char *format, ...) PRINTF_LIKE(2);
/* Shown from verbosity `level` up. */
void report_detail(struct report *report, int level, const char *format, ...) PRINTF_LIKE(3);
/* The last word of a failed run, about the pod last passed to report_blame(). */
void report_failure(struct report *report, const struct error *err);
void report_blame(struct report *report, const char *namespace, const char *pod); /* either may be NULL */

/* Begins a new look at things. A warning or a wait that the previous look reported is not repeated. */
void report_next_look(struct report *report);

/* What a terminal shows while we wait, with the time left. NULL removes it. */
void report_progress(struct report *report, const char *text, msec_t deadline);
/* Redraws that, and feeds the watchdog. Returns the time by which to call it again. */
msec_t report_tick(struct report *report);

void report_ready(void);
void report_status(const char *text);
