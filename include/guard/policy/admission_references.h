/* The kubelet's own rule for a static pod: it must be able to run with no API server. */
#pragma once

#include "guard/policy/admission_review.h"

/* Objects to each Secret, ConfigMap, service account or other API object that the Pod refers to. */
void check_references(struct review *review);
