/* What we have to say about a manifest: the findings of `lint`. Zero is an empty list. */
#pragma once

#include "guard/base/text.h"

enum severity {
	SEVERITY_WARNING, /* the kubelet loads the pod, or may */
	SEVERITY_ERROR,   /* it is certain to drop it */
};

struct diagnostic {
	enum severity severity;
	unsigned line; /* zero if the file could not be read */
	char *path;    /* such as spec.containers[0].command[3]; empty for the file as a whole */
	char *message; /* the fault and its cure */
};

struct diagnostics {
	struct diagnostic *items;
	size_t count;
	size_t errors, warnings; /* these also count those that there was no room for */
};

/* Whether one more of that severity would be kept, rather than only counted. */
bool diagnostics_have_room(const struct diagnostics *list, enum severity severity);
/* Keeps the list in order of lines. A field gets one error at most, as a second would mostly follow from the
 * first. */
void diagnostics_add(struct diagnostics *list, enum severity severity, unsigned line, const char *path,
                     const char *message);
/* The error on the earliest line, or NULL. */
const struct diagnostic *diagnostics_first_error(const struct diagnostics *list);
void diagnostics_clear(struct diagnostics *list);

/* "line N: path: message". The caller frees it. */
char *diagnostic_text(const struct diagnostic *diagnostic);
const char *severity_name(enum severity severity);
