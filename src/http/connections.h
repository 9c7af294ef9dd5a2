/* One of libcurl's multi handles, driven by the event loop through libcurl's socket interface. */
#pragma once

#include "guard/http/transfer.h"

/* A set of connections and the transfers on them. libcurl can only drop its connections all at once. */
struct connections;

struct connections *connections_new(void);
/* Breaks the exchanges that still run. Accepts NULL. */
void connections_free(struct connections **pointer);

/* Takes the transfer, whether or not it succeeds, and runs it for the exchange. */
int connections_add(struct connections *connections, struct transfer *transfer,
                    struct http_exchange *exchange, struct error *err);
/* Leaves the transfer's exchange idle. */
void connections_cancel(struct transfer *transfer);

/* Whether a transfer has failed. A frozen connection looks alive to libcurl, which would use it again. */
bool connections_are_suspect(const struct connections *connections);
