/* Picks the line of a program's log that says why it failed. */
#pragma once

#include "guard/base/text.h"

/* A stack dump or a usage text can put the cause this many lines before the end. */
#define LOG_CAUSE_LINES 4000

/*
 * The start of a panic, else the last fatal line, else a late error, else the last line. It comes without the
 * logger's header and stack trace. NULL if there are no lines. The caller frees it.
 */
char *log_cause(const struct strings *lines);
