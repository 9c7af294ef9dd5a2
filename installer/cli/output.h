/* What commands share in writing to standard output: the JSON document, and lines and tables for people. */
#pragma once

#include "cli/invocation.h"
#include "guard/job/change/install.h"
#include "guard/job/change/trial.h"
#include "guard/job/pods/outcome.h"
#include "guard/policy/guard/installer_list.h"
#include "guard/report/table.h"
#include "guard/store/commit.h"

/*
 * Begins the JSON document, and returns the writer for its members. The document's "result" will be
 * `success`, unless the command ends with an error or a verdict. Call it only if `invocation->json` is set.
 */
struct json_writer *result_begin(struct invocation *invocation, enum state success);
/* Likewise, for a document that has no "result". */
struct json_writer *result_begin_listing(struct invocation *invocation);
/* The writer of a document that has been begun. */
struct json_writer *result_members(struct invocation *invocation);
/* Prints the document, if one is wanted and was not printed yet. `failure` is NULL after a success. */
void result_finish(struct invocation *invocation, const struct error *failure);

/* Begins an element of "pods". The caller ends the object. */
void result_begin_pod(struct json_writer *json, const char *namespace, const char *name, const char *reason);
/* NO_REVISION becomes null. */
void json_put_revision(struct json_writer *json, const char *key, int64_t revision);

struct revision_text {
	char text[24];
};

/* NO_REVISION becomes "-". */
struct revision_text revision_text(int64_t revision);

/* Prints one line for people. Any text is safe to pass. */
void print_line(enum tone tone, const char *format, ...) PRINTF_LIKE(2);
/* Prints the lines of a unified diff, and flushes them, so that they come before any later log. */
void print_diff(const struct strings *lines);
/* Adds the changes to a JSON document that has been begun, or lists those of a dry run. */
void print_changes(struct invocation *invocation, const char *pod, const struct commit *commit);
/* Adds "recovered" and "log" to a JSON document that has been begun, if the trial has them to tell. */
void put_trial_outcome(struct json_writer *json, const struct trial_outcome *outcome);
/* The result of an install of `revision`, which may be NO_REVISION, however far it got. */
void print_install(struct invocation *invocation, const char *pod, int64_t revision,
                   const struct install *install);
/* The result of reap and ungate. */
void print_outcomes(struct invocation *invocation, const struct outcomes *outcomes);
/* The result of check and wait. After an error the list is partial or out of date, so do not print it. */
void print_installers(struct invocation *invocation, const struct installer_list *installers);
