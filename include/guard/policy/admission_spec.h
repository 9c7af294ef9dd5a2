/* The rules for a Pod's spec. */
#pragma once

#include "guard/policy/admission_review.h"

/* Applies those of each topic in turn. */
void check_spec(struct review *review);
