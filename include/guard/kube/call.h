/* One request to the Kubernetes API, about any kind of object, and what its answer means. */
#pragma once

#include "guard/codec/json_stream.h"
#include "guard/http/pool.h"

/* These are bits, so that a call can name several that it tolerates. */
enum answer {
	ANSWER_NONE = 0,
	ANSWER_OK = 1 << 0,
	/* Said by the API server itself, and not by something in front of it. */
	ANSWER_NOT_FOUND = 1 << 1,
	ANSWER_FORBIDDEN = 1 << 2,
	ANSWER_UNAUTHORIZED = 1 << 3,
	/* A precondition failed, or the object exists already. */
	ANSWER_CONFLICT = 1 << 4,
	/* A continue token or a resource version is too old. */
	ANSWER_EXPIRED = 1 << 5,
	/* A disruption budget or admission control refused. Only a call that tolerates this gets it. */
	ANSWER_PROTECTED = 1 << 6,
	ANSWER_TRANSIENT = 1 << 7,
	ANSWER_FATAL = 1 << 8,
};

/* What to ask. The strings are borrowed. */
struct api_request {
	/* As RBAC names it: get, list, watch, create, update, patch or delete. A patch is a JSON patch. */
	const char *verb;
	/* The group and version, such as "coordination.k8s.io/v1". NULL is the core API. */
	const char *api;
	/* It may name a subresource, as in "pods/eviction". */
	const char *resource;
	const char *namespace;
	const char *name;
	/* For what is no resource, such as "/version". It stands in place of the four above. */
	const char *path;
	/* The query string, already escaped. */
	const char *query;
	const char *body;
	/* The patch is a server-side apply instead. */
	bool applies;
	/* The media type to ask for, if it is not plain JSON. */
	const char *accept;

	/* The kind that a successful answer must have, or NULL for any. */
	const char *kind;
	/* The answers besides ANSWER_OK that the caller will deal with. */
	unsigned tolerated;
	/* Takes the answer as it arrives. If it has no `document` function, the answer is kept in `result`.
	 */
	struct json_handler handler;
};

/* A request and its latest attempt. It must stay in place while it runs. */
struct call {
	struct api_request request;

	enum answer answer;
	struct document result;
	/* Describes any answer but ANSWER_OK. */
	struct error error;
	/* The server may have carried out an attempt, this one or an earlier one, whose answer we never got.
	 */
	bool maybe_applied;

	struct buffer path;
	struct json_stream stream;
	struct http_exchange exchange;
};

/* A call that has not been made yet. */
static inline struct call call_for(struct api_request request)
{
	return (struct call){.request = request};
}

/* Cancels the call if it runs, and frees its answer. It keeps the request and the kind of answer. */
void call_clear(struct call *call);

/* Whether the answer is OK or tolerated, so that no further attempt is needed. */
bool call_is_settled(const struct call *call);

/* Whether a write has failed because etcd is full. No retry cures that, so none is made. */
bool error_is_full_etcd(const struct error *err);

/* Says what was asked, as in "get configmaps config-7 in namespace etcd". */
void call_describe(const struct call *call, struct buffer *out);

/* The rest is for the client. */

/* Readies the call for one more attempt, and builds its path. */
void call_prepare(struct call *call);
const char *call_method(const struct call *call);
/* Takes a piece of a successful answer's body. The context is the call. */
int call_receive(void *context, const char *data, size_t size, struct error *err);
/* Sets `answer` and `error` once the exchange is over. */
void call_conclude(struct call *call);
