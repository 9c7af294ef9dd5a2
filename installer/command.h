#pragma once

#include <stdio.h>

#include "guard/codec/json_write.h"
#include "guard/job/confirm.h"
#include "guard/job/guard.h"
#include "guard/job/outcome.h"
#include "guard/report/table.h"
#include "options.h"

struct invocation {
	struct options options;
	struct report report;
	struct session session;
	struct layout layout;
	char *host_name;
	bool json;
	struct json_writer result; /* with -o json; main() adds the error and closes it */
};

struct example {
	const char *purpose, *command;
};

struct command {
	const char *name, *alias;
	enum command_id id;
	const char *arguments; /* that it takes besides flags */
	const char *summary, *description;
	const struct example *examples;
	/* Returns the exit code, or -1 with the error. */
	int (*run)(struct invocation *invocation, struct error *err);
};

extern const struct command *const commands[];
extern const struct command wait_command, check_command, install_command, prune_command, status_command,
        rollback_command, hold_command, health_command, reap_command, ungate_command, help_command,
        completion_command, manual_command;

#define FOREACH_COMMAND(command)                                                                             \
	for (const struct command *const *next_ = commands, *command; (command = *next_); next_++)

const struct command *command_find(const char *name, struct error *err);

/* Finds out which node this is. */
int invocation_find_node(struct invocation *invocation, struct error *err);
/* Likewise, for a job that only logs the name, and so must not fail for it. */
void invocation_name_node(struct invocation *invocation);
void invocation_confirmation(struct invocation *invocation, struct confirmation *confirmation);
/* Finds the node, reads the credentials, and settles on one namespace. */
int invocation_connect(struct invocation *invocation, struct error *err);
int invocation_guard_rules(const struct invocation *invocation, struct guard_rules *rules, struct error *err);

/* Begins the JSON document, with the state that `outcome` (0, or -1 with the error) stands for. */
struct json_writer *result_begin(struct invocation *invocation, enum state success, int outcome,
                                 const struct error *err);
/* Prints the JSON document now, if one is wanted and was not printed yet. `err` may be NULL. */
void result_finish(struct invocation *invocation, const struct error *err);
void json_put_revision(struct json_writer *json, const char *key, int64_t revision);

struct revision_text {
	char text[24];
};

struct revision_text revision_text(int64_t revision);

/* Begins an element of "pods". */
void result_begin_pod(struct json_writer *json, const char *namespace, const char *name, const char *reason);
/* One line for people. Any text is safe to pass. */
void print_line(enum tone tone, const char *format, ...) PRINTF_LIKE(2);
/* Adds the changes to the JSON document, or lists those of a dry run. */
void print_changes(struct invocation *invocation, const struct commit *commit);
/* The result of reap and ungate. */
void print_outcomes(struct invocation *invocation, const struct outcomes *outcomes, int outcome,
                    const char *if_none);
/* The result of check and wait. */
void print_installers(struct invocation *invocation, const struct installer_list *installers, int outcome,
                      const struct error *err);

/* For --help and the manual. */
struct term {
	const char *name, *meaning;
};

extern const char program_summary[];
extern const struct term exit_codes[];
void describe_flag_usage(const struct flag *flag, struct buffer *out);
void describe_flag_meaning(const struct flag *flag, struct buffer *out);
void print_help(const struct command *command);
