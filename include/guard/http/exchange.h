/* One HTTP request and its answer. Redirects are never followed. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"
#include "guard/http/route.h"

/* What it points to is copied when the exchange starts, except `context`. */
struct http_request {
	const struct http_route *route;
	const char *method;
	const char *url;
	/* Whole lines, such as "Accept: application/json". It may be NULL. */
	const struct strings *headers;
	/* It may be NULL. A request that has one is sent at most once. */
	const struct buffer *body;
	/* The monotonic time at which the exchange times out. */
	msec_t deadline;

	/* The most bytes that the body of a success may have. */
	size_t limit;
	/* If set, takes the body of a success as it arrives, which is then not kept. Failing ends the
	 * exchange. */
	int (*receive)(void *context, const char *data, size_t size, struct error *err);
	void *context;
	/* Keep the answer's header and trailer lines, for http_exchange_header(). */
	bool keeps_headers;
	/* Call loop_wake() when the exchange ends. This is for one that runs while a job waits. */
	bool wakes;
};

enum http_state {
	HTTP_IDLE,
	HTTP_RUNNING,
	/* The whole answer came, with any status. Each state below is a failure that `error` describes. */
	HTTP_ANSWERED,
	HTTP_TIMED_OUT,
	/* Nothing listens at the address, or we may not connect to it. */
	HTTP_UNREACHABLE,
	/* The connection failed in some other way. */
	HTTP_BROKEN,
	/* The body was past the limit, or `receive` failed. */
	HTTP_BODY_REFUSED,
	HTTP_UNTRUSTED,
	HTTP_BAD_PROXY,
	HTTP_BAD_CERTIFICATE,
	HTTP_BAD_AUTHORITY,
};

/* Zero is idle. It must stay in place while it runs. */
struct http_exchange {
	enum http_state state;
	long status;
	msec_t retry_after;
	/* The body, unless `receive` took it. Of an answer that is no success, only the start is kept. */
	struct buffer body;
	struct strings headers;
	struct error error;
	/* Private: the running transfer. */
	struct transfer *transfer;
};

/* The value of the last header or trailer with this name, or NULL. */
const char *http_exchange_header(const struct http_exchange *exchange, const char *name);

/* Appends text so that it stays one path segment or one query value. */
void url_escape(struct buffer *url, const char *text);
