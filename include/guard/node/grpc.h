/* gRPC calls over HTTP/2, with or without TLS, and never through a proxy. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "guard/http/pool.h"

#define GRPC_ANSWER_LIMIT MIB(16) /* the kubelet takes no more from the runtime either */
#define GRPC_DECODED_LIMIT MIB(64)

/* Paths of PEM files. With no authority, the system's are trusted. The other two may be NULL together. */
struct grpc_credentials {
	const char *authority_file, *certificate_file, *key_file;
};

struct grpc_request {
	const char *unix_socket; /* or NULL, to connect to `authority` */
	const char *authority;   /* "host:port" */
	const char *method;      /* "package.Service/Method" */
	const ProtobufCMessage *message;
	const ProtobufCMessageDescriptor *answer_type;
	msec_t deadline;

	const struct grpc_credentials *tls; /* NULL for cleartext */
	const char *metadata;               /* one line, as "name: value", or NULL */
	/* If set, the answer is a stream, and this takes each of its messages. Failing ends the call. */
	int (*receive)(void *context, const void *message, struct error *err);
	void *context;
};

enum grpc_outcome {
	GRPC_FAILED,
	GRPC_TIMED_OUT,
	GRPC_NOT_FOUND,
	GRPC_UNIMPLEMENTED,
	GRPC_OK,
};

struct grpc_answer {
	enum grpc_outcome outcome;
	const void *message; /* of the answer's type, for GRPC_OK; NULL for a stream */
	char problem[400];   /* for any other outcome */
	/* How the exchange ended, and the gRPC status if the server refused the call. */
	enum http_state transport;
	int64_t refusal;

	struct arena arena; /* holds the message */
	size_t allocated;
};

/* Fills a zeroed answer. Success means only that the call ended: see the outcome. */
int grpc_call(const struct grpc_request *request, struct grpc_answer *answer, struct error *err);

/* A call that runs while the event loop does. Zero is idle. It must stay in place while it runs. */
struct grpc_pending {
	struct http_exchange exchange;
	/* Only its plain members, `answer_type` and `context` are still valid. */
	struct grpc_request request;
	/* Of a stream, the bytes that are not a whole message yet. */
	struct buffer partial;
};

/* The calls of one pool share a TLS connection and its fate, so each server needs a pool of its own. */
int grpc_start(struct http_pool *pool, const struct grpc_request *request, struct grpc_pending *call,
               struct error *err);
static inline bool grpc_is_running(const struct grpc_pending *call)
{
	return call->exchange.state == HTTP_RUNNING;
}
/* Runs the loop until the call has ended, if it has not, and fills a zeroed answer as grpc_call() does. */
int grpc_finish(struct grpc_pending *call, struct grpc_answer *answer, struct error *err);
/* Cancels the call if it runs. */
void grpc_pending_clear(struct grpc_pending *call);

/* Hands each message that these bytes complete to the request's `receive`. `context` is a grpc_pending. */
int grpc_read_stream(void *context, const char *data, size_t size, struct error *err);
/* The part of grpc_call() that makes sense of an exchange that has ended. */
void grpc_read_answer(const struct http_exchange *exchange, const ProtobufCMessageDescriptor *type,
                      struct grpc_answer *answer);
void grpc_answer_clear(struct grpc_answer *answer);
