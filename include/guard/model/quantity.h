/* An amount of a resource, such as 250m or 2Gi. */
#pragma once

#include <stdbool.h>

/* Accepts what Kubernetes accepts, and gives the amount in thousandths, rounded up as it does. */
bool quantity_parse(const char *text, long double *thousandths);
