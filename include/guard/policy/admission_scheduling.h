/* The rules for the fields that guide the scheduler. The kubelet validates them, though it uses few. */
#pragma once

#include "guard/policy/admission_review.h"

/* Selectors, affinity, tolerations, spread constraints, gates and priority. */
void check_scheduling(struct review *review);
