/*
 * Runs HTTP exchanges on the event loop, over connections that are reused until one of them fails. The
 * exchanges of a pool share that fate, so each kind of server needs a pool of its own.
 */
#pragma once

#include "guard/http/exchange.h"

/* Zero is a pool with no connection yet. */
struct http_pool {
	struct connections *connections;
	bool distrusted;
};

/* Starts libcurl. Starting an exchange does this too, so it is needed only before libcurl's URL functions. */
int http_initialise(struct error *err);

/* Breaks the exchanges that still run. */
void http_pool_clear(struct http_pool *pool);
/* Has the next exchange start on a new connection, and break those that are then still running. */
void http_pool_distrust(struct http_pool *pool);

/* Clears the exchange and starts it. It advances whenever the loop runs. */
int http_start(struct http_pool *pool, const struct http_request *request, struct http_exchange *exchange,
               struct error *err);
/* Starts an exchange and runs the loop until it ends. Success means only that it ended: see its state. */
int http_perform(struct http_pool *pool, const struct http_request *request, struct http_exchange *exchange,
                 struct error *err);
/* Cancels the exchange if it runs, frees what it holds, and leaves it idle. */
void http_exchange_clear(struct http_exchange *exchange);
