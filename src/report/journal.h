/* Structured entries for the journal. Their fields are public: see docs/commands.md. */
#pragma once

#include "guard/report/state.h"

/* A field that is NULL is left out. Any text is safe to pass. */
struct journal_entry {
	int priority;
	const char *text;
	/* NULL for a warning or a detail. */
	const struct state_info *state;
	const char *node;
	const char *namespace;
	int64_t revision; /* negative for none */
	const char *pod;
	const char *reason;
};

/* Returns whether the entry was handed to the journal's socket. */
bool journal_send(const struct journal_entry *entry);

/* Whether standard error leads to the journal too, so that a line sent to both would be stored twice. */
bool stderr_is_journal(void);
