/* The rules for spec.os, and for the options that only Windows has. */
#pragma once

#include "guard/policy/admission_review.h"

/* Refuses what the named operating system lacks. */
void check_operating_system(struct review *review);
