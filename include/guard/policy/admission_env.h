/* The rules for environment variables and the downward API. */
#pragma once

#include "guard/policy/admission_review.h"

/* A container's env and envFrom. */
void check_environment(struct review *review, const struct field *container);

/* The fieldRef or resourceFieldRef of one file of a downwardAPI volume. */
void check_downward_file(struct review *review, const struct field *file);
