/* Reads the command line into an invocation. Flags may stand before and after the command's name. */
#pragma once

#include "cli/invocation.h"

/*
 * Fills in what was typed. `words` ends with NULL and does not hold the program's name. The command stays
 * NULL if none was named. `json` is set even on failure, so that a script gets a document for its mistake.
 */
int parse_command_line(char **words, struct invocation *invocation, struct error *err);

/* Frees what parse_command_line() stored, whether or not it succeeded. */
void parsed_clear(struct invocation *invocation);
