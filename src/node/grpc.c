/*
 * gRPC is a POST whose body, either way, is a frame: a byte that says "compressed", four that give the size,
 * and a protobuf message. The call's real status is in a trailer, or in a header if there is no body.
 */
#include "guard/node/grpc.h"

#include <arpa/inet.h>

#include "guard/base/loop.h"

enum {
	FRAME_HEADER_SIZE = 5,
	STATUS_UNSTATED = -1,
	STATUS_OK = 0,
	STATUS_NOT_FOUND = 5,
	STATUS_UNIMPLEMENTED = 12,
};

void grpc_answer_clear(struct grpc_answer *answer)
{
	arena_clear(&answer->arena);
	*answer = (struct grpc_answer){0};
}

static void PRINTF_LIKE(3)
        refuse(struct grpc_answer *answer, enum grpc_outcome outcome, const char *format, ...)
{
	va_list arguments;

	answer->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(answer->problem, sizeof answer->problem, format, arguments);
	va_end(arguments);
}

/* Two bytes on the wire can ask for a whole structure, so the size of the answer is no bound on memory. */
static void *allocate(void *context, size_t size)
{
	struct grpc_answer *answer = context;

	answer->allocated += size + sizeof(max_align_t);
	if (answer->allocated > GRPC_DECODED_LIMIT)
		return NULL;
	return arena_alloc(&answer->arena, 1, size);
}

static void leave_to_arena(void *context, void *memory)
{
	(void)context, (void)memory;
}

static void read_frame(const struct buffer *body, const ProtobufCMessageDescriptor *type,
                       struct grpc_answer *answer)
{
	ProtobufCAllocator allocator = {.alloc = allocate, .free = leave_to_arena, .allocator_data = answer};
	const uint8_t *frame = (const uint8_t *)body->data;
	uint32_t size;

	if (body->size < FRAME_HEADER_SIZE) {
		refuse(answer, GRPC_FAILED, "its answer holds no message");
		return;
	}
	memcpy(&size, frame + 1, sizeof size);
	size = ntohl(size);
	if (frame[0] != 0 || size != body->size - FRAME_HEADER_SIZE) {
		refuse(answer, GRPC_FAILED, "its answer is not one whole, uncompressed gRPC message");
		return;
	}

	answer->message = protobuf_c_message_unpack(type, &allocator, size, frame + FRAME_HEADER_SIZE);
	if (answer->message)
		answer->outcome = GRPC_OK;
	else if (answer->allocated > GRPC_DECODED_LIMIT)
		refuse(answer, GRPC_FAILED, "its answer takes more than %zu MiB once decoded",
		       GRPC_DECODED_LIMIT >> 20);
	else
		refuse(answer, GRPC_FAILED, "its answer cannot be decoded");
}

static void read_refusal(int64_t status, const char *escaped, struct grpc_answer *answer)
{
	char *message = curl_easy_unescape(NULL, text_or(escaped, "no reason given"), 0, NULL);
	enum grpc_outcome outcome = GRPC_FAILED;

	if (status == STATUS_NOT_FOUND)
		outcome = GRPC_NOT_FOUND;
	else if (status == STATUS_UNIMPLEMENTED)
		outcome = GRPC_UNIMPLEMENTED;
	answer->refusal = status;
	refuse(answer, outcome, "it refused the call with gRPC status %lld: %s", (long long)status,
	       text_or(message, ""));
	curl_free(message);
}

/*
 * libcurl 7.76 drops trailers that arrive later than the body, and the last line is then the empty one that
 * ends the headers. A server sends a message only for a call that succeeded, so the body decides: it must be
 * one whole message.
 */
static int64_t status_of(const struct http_exchange *exchange)
{
	const struct strings *lines = &exchange->headers;
	const char *status = http_exchange_header(exchange, "grpc-status");

	if (status)
		return parse_number(status);
	if (after_prefix(http_exchange_header(exchange, "content-type"), "application/grpc") &&
	    is_empty(lines->items[lines->count - 1]))
		return STATUS_OK;
	return STATUS_UNSTATED;
}

/* Returns whether the server has accepted the call. If not, the answer says why. */
static bool read_status(const struct http_exchange *exchange, struct grpc_answer *answer)
{
	int64_t status = status_of(exchange);

	answer->transport = exchange->state;
	if (exchange->state == HTTP_TIMED_OUT)
		refuse(answer, GRPC_TIMED_OUT, "%s", exchange->error.message);
	else if (exchange->state == HTTP_UNREACHABLE)
		refuse(answer, GRPC_FAILED, "it takes no connection");
	else if (exchange->state == HTTP_BODY_REFUSED)
		refuse(answer, GRPC_FAILED, "its answer is larger than %zu MiB", GRPC_ANSWER_LIMIT >> 20);
	else if (exchange->state == HTTP_UNTRUSTED)
		refuse(answer, GRPC_FAILED, "its certificate is not trusted (%s)", exchange->error.message);
	else if (exchange->state == HTTP_BAD_CERTIFICATE || exchange->state == HTTP_BAD_AUTHORITY)
		refuse(answer, GRPC_FAILED, "our credentials cannot be used (%s)", exchange->error.message);
	else if (exchange->state != HTTP_ANSWERED)
		refuse(answer, GRPC_FAILED, "it hung up, or does not speak gRPC (%s)",
		       exchange->error.message);
	else if (exchange->status != 200 || status < 0)
		refuse(answer, GRPC_FAILED, "its answer is not gRPC (HTTP %ld)", exchange->status);
	else if (status != STATUS_OK)
		read_refusal(status, http_exchange_header(exchange, "grpc-message"), answer);
	else
		return true;
	return false;
}

void grpc_read_answer(const struct http_exchange *exchange, const ProtobufCMessageDescriptor *type,
                      struct grpc_answer *answer)
{
	if (read_status(exchange, answer))
		read_frame(&exchange->body, type, answer);
}

int grpc_read_stream(void *context, const char *data, size_t size, struct error *err)
{
	struct grpc_pending *call = context;
	struct buffer *partial = &call->partial;
	size_t used = 0;

	buffer_append(partial, data, size);
	while (partial->size - used >= FRAME_HEADER_SIZE) {
		AUTO(grpc_answer_clear) struct grpc_answer one = {0};
		uint32_t wire_size;

		memcpy(&wire_size, partial->data + used + 1, sizeof wire_size);
		if (ntohl(wire_size) > GRPC_ANSWER_LIMIT)
			return fail(err, FAILURE_API, "a message of its answer is larger than %zu MiB",
			            GRPC_ANSWER_LIMIT >> 20);

		const struct buffer frame = {.data = partial->data + used,
		                             .size = FRAME_HEADER_SIZE + (size_t)ntohl(wire_size)};
		if (frame.size > partial->size - used)
			break;
		read_frame(&frame, call->request.answer_type, &one);
		if (one.outcome != GRPC_OK)
			return fail(err, FAILURE_API, "%s", one.problem);
		if (call->request.receive(call->request.context, one.message, err) < 0)
			return -1;
		used += frame.size;
	}
	if (used > 0) {
		memmove(partial->data, partial->data + used, partial->size - used);
		buffer_truncate(partial, partial->size - used);
	}
	return 0;
}

static void write_frame(const ProtobufCMessage *message, struct buffer *body)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	AUTO_FREE uint8_t *frame = xcalloc(1, FRAME_HEADER_SIZE + size);
	uint32_t wire_size = htonl((uint32_t)size);

	memcpy(frame + 1, &wire_size, sizeof wire_size);
	protobuf_c_message_pack(message, frame + FRAME_HEADER_SIZE);
	buffer_append(body, frame, FRAME_HEADER_SIZE + size);
}

int grpc_start(struct http_pool *pool, const struct grpc_request *request, struct grpc_pending *call,
               struct error *err)
{
	AUTO(strings_clear) struct strings headers = {0};
	AUTO(buffer_clear) struct buffer body = {0};
	AUTO_FREE char *url =
	        xformat("%s://%s/%s", request->tls ? "https" : "http", request->authority, request->method);
	/* With TLS, the handshake agrees on HTTP/2. */
	struct http_route route = {
	        .unix_socket = request->unix_socket,
	        .http2_prior_knowledge = !request->tls,
	        .direct = true,
	};

	if (request->tls) {
		route.authority_file = request->tls->authority_file;
		route.certificate_file = request->tls->certificate_file;
		route.key_file = request->tls->key_file;
	}
	strings_add(&headers, "Content-Type: application/grpc");
	strings_add(&headers, "TE: trailers");
	if (request->metadata)
		strings_add(&headers, request->metadata);
	write_frame(request->message, &body);

	grpc_pending_clear(call);
	call->request = *request;
	const struct http_request post = {
	        .route = &route,
	        .method = "POST",
	        .url = url,
	        .headers = &headers,
	        .body = &body,
	        .deadline = request->deadline,
	        .limit = request->receive ? SIZE_MAX : GRPC_ANSWER_LIMIT,
	        .receive = request->receive ? grpc_read_stream : NULL,
	        .context = call,
	        .keeps_headers = true,
	};
	return http_start(pool, &post, &call->exchange, err);
}

int grpc_finish(struct grpc_pending *call, struct grpc_answer *answer, struct error *err)
{
	const struct http_exchange *exchange = &call->exchange;

	while (grpc_is_running(call))
		if (loop_run_once(call->request.deadline, err) < 0)
			return -1;

	if (!call->request.receive) {
		grpc_read_answer(exchange, call->request.answer_type, answer);
	} else if (exchange->state == HTTP_BODY_REFUSED) {
		refuse(answer, GRPC_FAILED, "%s", exchange->error.message);
	} else if (read_status(exchange, answer)) {
		if (call->partial.size > 0)
			refuse(answer, GRPC_FAILED, "its answer ends in the middle of a message");
		else
			answer->outcome = GRPC_OK;
	}
	return 0;
}

void grpc_pending_clear(struct grpc_pending *call)
{
	http_exchange_clear(&call->exchange);
	buffer_clear(&call->partial);
}

int grpc_call(const struct grpc_request *request, struct grpc_answer *answer, struct error *err)
{
	AUTO(http_pool_clear) struct http_pool pool = {0};
	AUTO(grpc_pending_clear) struct grpc_pending call = {0};

	if (grpc_start(&pool, request, &call, err) < 0)
		return -1;
	return grpc_finish(&call, answer, err);
}
