/* An amount of a resource, such as 250m or 2Gi. */
#pragma once

#include <stdbool.h>

/* Accepts what Kubernetes accepts, and gives the amount in thousandths, rounded up as it does. */
bool quantity_parse(const char *text, long double *thousandths);

/*
 * The text that Go writes for it: 500m for 0.5, and 1Gi for 1024Mi. One that is malformed, finer than 1n or
 * beyond 18 digits stays as it is. The caller frees it.
 */
char *quantity_canonical(const char *text);
