/* The rules for probes and lifecycle hooks. */
#pragma once

#include "guard/policy/admission_review.h"

/* For a container that may have them: a main container or a sidecar. */
void check_probes_and_hooks(struct review *review, const struct field *container);
