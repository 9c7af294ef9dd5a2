/* Tells a `reap --state` that no pod can have from one that no pod has just now. */
#pragma once

#include "guard/base/text.h"

/* Whether `state` is none that we know. If so, appends a sentence that says so and what to give instead. */
bool reap_doubts_state(const char *state, struct buffer *warning);
