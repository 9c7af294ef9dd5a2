/* The words with which a change ends if it has not been confirmed. */
#pragma once

#include "guard/job/change/trial.h"

/* Gives the report the short lines that end a failed trial. `verdict` is the final one, with the advice. */
void ending_of_trial(struct report *report, const char *pod, const struct trial_outcome *outcome,
                     const struct verdict *verdict);

/* Advises on a change that stays live and is not confirmed. To roll a restart back would undo an earlier
 * change. */
void ending_advise_unconfirmed(const struct layout *layout, const char *pod, enum change_kind kind,
                               struct verdict *verdict);
