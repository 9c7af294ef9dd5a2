/* The short lines with which an admin's change ends if its trial has failed. */
#pragma once

#include "guard/job/change/trial.h"

/* Gives them to the report, for its last words. `verdict` is the final one, with the advice. */
void ending_of_trial(struct report *report, const char *pod, const struct trial_outcome *outcome,
                     const struct verdict *verdict);
