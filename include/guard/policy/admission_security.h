/* The rules for security contexts, and for the annotations that came before them. */
#pragma once

#include "guard/policy/admission_review.h"

void check_container_security(struct review *review, const struct field *context);
/* Needs review->containers. */
void check_pod_security(struct review *review);
