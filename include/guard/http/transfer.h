/* One of libcurl's easy handles, filling in an exchange. Only the pool uses this. */
#pragma once

#include "guard/http/exchange.h"

struct transfer {
	/* NULL once the exchange is over or cancelled. */
	struct http_exchange *exchange;
	/* Only its plain members and `context` are still valid. */
	struct http_request request;
	CURL *easy;
	struct curl_slist *headers;
	struct curl_slist *connect_to;
	struct buffer body;
	size_t body_sent;
	size_t received;
	size_t header_bytes;
	/* libcurl is looking up a name, and would make us wait for that if we removed the transfer. */
	bool resolving;
	bool body_refused;
	char problem[CURL_ERROR_SIZE];

	struct connections *connections;
	struct transfer *next;
};

/* Returns a transfer that is ready to be added to a multi handle, or NULL. */
struct transfer *transfer_new(const struct http_request *request, struct error *err);
void transfer_free(struct transfer *transfer);

/* Fills in the exchange from libcurl's result, and returns its final state. */
enum http_state transfer_conclude(const struct transfer *transfer, CURLcode result);
/* The same for a transfer whose deadline has passed. */
enum http_state transfer_time_out(const struct transfer *transfer);
