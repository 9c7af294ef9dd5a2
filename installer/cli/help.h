/* --help, and the wording that it shares with the manual. */
#pragma once

#include "cli/command.h"

/* One entry of a list of definitions. A list ends with {0}. */
struct term {
	const char *name;
	const char *meaning;
};

extern const char program_summary[];
extern const struct term exit_codes[];

/* Appends a flag's spellings and its value, as in "-n, --namespace NAME". */
void describe_flag_usage(const struct flag *flag, struct buffer *out);
/* Appends a flag's help and its default. */
void describe_flag_meaning(const struct flag *flag, struct buffer *out);

/* Prints a command's help, or the list of commands for NULL. */
void print_help(const struct command *command);
