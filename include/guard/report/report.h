/* Tells the journal, standard error and the service manager what happens. Any text is safe to pass. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"
#include "guard/report/state.h"

/* It must stay in place between report_open() and report_close(). */
struct report {
	/* Set these as they become known. The strings are borrowed. */
	const char *node;
	const char *namespace;
	int64_t revision; /* negative for none */
	int64_t verbosity;
	/* The API server is about to go away because of us, which is no news. */
	bool expects_outage;

	/* The rest is private. */
	bool stderr_is_journal;
	/* When the present phase began, or 0 unless the report is brief. */
	msec_t phase_began;
	struct strings ending;
	char *blamed_pod;
	char *blamed_namespace;
	/* What this look and the one before it have reported, as trees of tsearch(3). */
	void *said;
	void *said_before;
	struct progress progress;
};

/* A change of state, with the journal's fields. Any string may be NULL. */
struct notice {
	enum state state;
	const char *namespace; /* if not the report's */
	const char *pod;
	const char *reason;
	/* It is the usual course of things, so a brief report leaves it to the journal. */
	bool is_routine;
};

void report_open(struct report *report);
/* Call it before loop_close(). */
void report_close(struct report *report);

/* For an admin who watches a change: standard error gets its phases, with their times, and what goes wrong.
 */
void report_be_brief(struct report *report);
bool report_is_brief(const struct report *report);
/* Says what a phase has done, and in a brief report how long it took. The next one begins now. */
void report_phase(struct report *report, const char *format, ...) PRINTF_LIKE(2);
/* How long the present phase of a brief report has lasted. */
msec_t report_phase_age(const struct report *report);

/* Reports a change of state, and makes it the service's status. */
void report_state(struct report *report, const struct notice *notice, const char *format, ...) PRINTF_LIKE(3);
/* Reports a warning, unless this look or the one before has reported the same words. */
void report_warning(struct report *report, const char *format, ...) PRINTF_LIKE(2);
/* Shows a line that another program wrote. */
void report_quote(struct report *report, const char *line);
/* Shown from verbosity `level` up. Only level 0 goes to the journal. */
void report_detail(struct report *report, int level, const char *format, ...) PRINTF_LIKE(3);

/* Names the pod that a later report_failure() is about. Either name may be NULL. */
void report_blame(struct report *report, const char *namespace, const char *pod);
/* Adds a line to those that a brief report shows in place of the failure. The last must stand alone. */
void report_ending(struct report *report, const char *format, ...) PRINTF_LIKE(2);
/* The last line of a run that did not succeed: the cause, then the advice. */
void report_failure(struct report *report, const struct error *err);

/* Begins a new look at things. A warning or a wait that the previous look reported is not repeated. */
void report_next_look(struct report *report);

/* What a terminal shows while we wait, with the time left until the deadline. NULL removes it. */
void report_progress(struct report *report, const char *text, msec_t deadline);

/* Tells the service manager that start-up is over. */
void report_ready(void);
/* Sets what `systemctl status` shows. */
void report_status(const char *text);
