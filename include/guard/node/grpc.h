/* One gRPC call with one answer, over cleartext HTTP/2. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "guard/http/exchange.h"

#define GRPC_ANSWER_LIMIT MIB(16) /* the kubelet takes no more from the runtime either */
#define GRPC_DECODED_LIMIT MIB(64)

struct grpc_request {
	const char *unix_socket; /* or NULL, to connect to `authority` */
	const char *authority;   /* "host:port" */
	const char *method;      /* "package.Service/Method" */
	const ProtobufCMessage *message;
	const ProtobufCMessageDescriptor *answer_type;
	msec_t deadline;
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
	const void *message; /* of the answer's type, for GRPC_OK */
	char problem[400];   /* for any other outcome */

	struct arena arena; /* holds the message */
	size_t allocated;
};

/* Fills a zeroed answer. Success means only that the call ended: see the outcome. */
int grpc_call(const struct grpc_request *request, struct grpc_answer *answer, struct error *err);
/* The part of grpc_call() that makes sense of an exchange that has ended. */
void grpc_read_answer(const struct http_exchange *exchange, const ProtobufCMessageDescriptor *type,
                      struct grpc_answer *answer);
void grpc_answer_clear(struct grpc_answer *answer);
