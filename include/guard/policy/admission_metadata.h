/* The rules for a Pod's metadata. */
#pragma once

#include "guard/policy/admission_review.h"

/* All but the annotations that name a security profile, which admission_security judges. */
void check_metadata(struct review *review);
