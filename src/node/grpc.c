/*
 * gRPC is a POST whose body, either way, is a frame: a byte that says "compressed", four that give the size,
 * and a protobuf message. The call's real status is in a trailer, or in a header if there is no body.
 */
#include "guard/node/grpc.h"

#include <arpa/inet.h>

#include "guard/http/pool.h"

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

void grpc_read_answer(const struct http_exchange *exchange, const ProtobufCMessageDescriptor *type,
                      struct grpc_answer *answer)
{
	int64_t status = status_of(exchange);

	if (exchange->state == HTTP_TIMED_OUT)
		refuse(answer, GRPC_TIMED_OUT, "%s", exchange->error.message);
	else if (exchange->state == HTTP_UNREACHABLE)
		refuse(answer, GRPC_FAILED, "it takes no connection");
	else if (exchange->state == HTTP_BODY_REFUSED)
		refuse(answer, GRPC_FAILED, "its answer is larger than %zu MiB", GRPC_ANSWER_LIMIT >> 20);
	else if (exchange->state != HTTP_ANSWERED)
		refuse(answer, GRPC_FAILED, "it hung up, or does not speak gRPC (%s)",
		       exchange->error.message);
	else if (exchange->status != 200 || status < 0)
		refuse(answer, GRPC_FAILED, "its answer is not gRPC (HTTP %ld)", exchange->status);
	else if (status != STATUS_OK)
		read_refusal(status, http_exchange_header(exchange, "grpc-message"), answer);
	else
		read_frame(&exchange->body, type, answer);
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

int grpc_call(const struct grpc_request *request, struct grpc_answer *answer, struct error *err)
{
	/* Such a connection is never reused, so a pool has nothing to keep between calls. */
	AUTO(http_pool_clear) struct http_pool pool = {0};
	AUTO(http_exchange_clear) struct http_exchange exchange = {0};
	AUTO(strings_clear) struct strings headers = {0};
	AUTO(buffer_clear) struct buffer body = {0};
	AUTO_FREE char *url = xformat("http://%s/%s", request->authority, request->method);

	strings_add(&headers, "Content-Type: application/grpc");
	strings_add(&headers, "TE: trailers");
	write_frame(request->message, &body);

	const struct http_route route = {
	        .unix_socket = request->unix_socket,
	        .http2_prior_knowledge = true,
	        .direct = true,
	};
	const struct http_request post = {
	        .route = &route,
	        .method = "POST",
	        .url = url,
	        .headers = &headers,
	        .body = &body,
	        .deadline = request->deadline,
	        .limit = GRPC_ANSWER_LIMIT,
	        .keeps_headers = true,
	};
	if (http_perform(&pool, &post, &exchange, err) < 0)
		return -1;
	grpc_read_answer(&exchange, request->answer_type, answer);
	return 0;
}
