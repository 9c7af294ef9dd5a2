/* One request to the Kubernetes API, and what its answer means. */
#pragma once

#include "guard/kube/transport.h"

enum answer {
	ANSWER_NONE = 0,
	ANSWER_OK = 1 << 0,
	ANSWER_NOT_FOUND = 1 << 1, /* said by the API server itself, not by something in front of it */
	ANSWER_FORBIDDEN = 1 << 2,
	ANSWER_UNAUTHORIZED = 1 << 3,
	ANSWER_CONFLICT = 1 << 4,  /* a precondition failed */
	ANSWER_EXPIRED = 1 << 5,   /* a continue token or a resource version */
	ANSWER_PROTECTED = 1 << 6, /* by a disruption budget, or by admission control */
	ANSWER_TRANSIENT = 1 << 7,
	ANSWER_FATAL = 1 << 8,
};

/* Set the first group. It must stay in place while it runs. */
struct call {
	const char *verb;     /* as RBAC names it: get, list, watch, create or patch */
	const char *resource; /* may name a subresource, as in "pods/eviction" */
	const char *namespace, *name;
	const char *query, *body;
	const char *kind;            /* that a successful answer must have */
	unsigned tolerated;          /* answers besides ANSWER_OK that the caller will deal with */
	struct json_handler handler; /* if it has no `document`, the answer is kept in `result` */

	enum answer answer;
	struct document result;
	struct error error; /* for any answer but ANSWER_OK */
	struct buffer path;
	struct json_stream stream;
	struct exchange exchange;
};

/* Fills in the exchange for one more attempt. */
void call_prepare(struct call *call, msec_t deadline);
/* Sets `answer` and `error` once the exchange is over. */
void call_conclude(struct call *call);
/* Says what was asked, as in "get configmaps config-7 in namespace etcd". */
void call_describe(const struct call *call, struct buffer *out);
/* It must not be running. */
void call_clear(struct call *call);
