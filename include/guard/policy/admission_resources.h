/* The rules for requests, limits and claims. */
#pragma once

#include "guard/policy/admission_review.h"

/* Fills review->claims. */
void check_resource_claims(struct review *review);
void check_container_resources(struct review *review, const struct field *resources);
/* The overhead, and the requests and limits of the pod as a whole. */
void check_pod_resources(struct review *review);
