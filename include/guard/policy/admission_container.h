/* The rules for containers. */
#pragma once

#include "guard/policy/admission_review.h"

/* Init containers too. Fills review->containers. */
void check_containers(struct review *review);
