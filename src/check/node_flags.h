/* The checks of flags against each other, and against the live manifest's. */
#pragma once

#include <netinet/in.h>

#include "node_inspection.h"

/* No two flags exclude each other. A flag that is repeated to no effect is a doubt. */
void inspect_flags(struct inspection *inspection);
/* The API server keeps the range from which the Services have their addresses. */
void inspect_service_range(struct inspection *inspection);

/* Gives the address of the Service "kubernetes", and returns whether the API server's flags show it. */
bool first_service_address(const struct component *api_server, char text[INET6_ADDRSTRLEN]);
