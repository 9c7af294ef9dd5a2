/* Starts and cancels exchanges, and replaces connections that can no longer be trusted. */
#include "guard/http/pool.h"

#include "connections.h"
#include "guard/base/loop.h"
#include "guard/codec/crypto.h"

int http_initialise(struct error *err)
{
	static bool initialised;

	if (initialised)
		return 0;
	crypto_start();
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return fail(err, FAILURE_GENERAL, "cannot initialise libcurl");
	initialised = true;
	return 0;
}

void http_pool_clear(struct http_pool *pool)
{
	connections_free(&pool->connections);
	pool->distrusted = false;
}

void http_pool_distrust(struct http_pool *pool)
{
	pool->distrusted = true;
}

int http_start(struct http_pool *pool, const struct http_request *request, struct http_exchange *exchange,
               struct error *err)
{
	http_exchange_clear(exchange);
	if (http_initialise(err) < 0)
		return -1;

	if (pool->distrusted || (pool->connections && connections_are_suspect(pool->connections)))
		http_pool_clear(pool);
	if (!pool->connections)
		pool->connections = connections_new();

	struct transfer *transfer = transfer_new(request, err);
	if (!transfer)
		return -1;
	return connections_add(pool->connections, transfer, exchange, err);
}

int http_perform(struct http_pool *pool, const struct http_request *request, struct http_exchange *exchange,
                 struct error *err)
{
	if (http_start(pool, request, exchange, err) < 0)
		return -1;

	while (exchange->state == HTTP_RUNNING) {
		if (loop_run_once(request->deadline, err) < 0) {
			http_exchange_clear(exchange);
			return -1;
		}
	}
	return 0;
}

void http_exchange_clear(struct http_exchange *exchange)
{
	if (exchange->transfer)
		connections_cancel(exchange->transfer);
	buffer_clear(&exchange->body);
	strings_clear(&exchange->headers);
	exchange->state = HTTP_IDLE;
	exchange->status = 0;
	exchange->retry_after = 0;
}
