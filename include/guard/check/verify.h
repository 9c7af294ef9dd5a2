/* The admin's own check, which --verify gives. */
#pragma once

#include "guard/base/deadline.h"
#include "guard/model/check.h"

#define VERIFY_CHECK "verify"

/* Runs the command once with /bin/sh, and appends the answer. No failure is certain. Fails only on a stop
 * signal. */
int verify_check(const char *command, struct deadline deadline, struct checks *checks, struct error *err);
