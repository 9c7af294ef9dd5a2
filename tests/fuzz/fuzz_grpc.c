/* The runtime's answers: the gRPC frame, the message in it, and the model that is made of that. */
#include <arpa/inet.h>

#include "guard/node/cri.h"
#include "guard/node/grpc.h"
#include "support.h"

static const void *read_as(const struct http_exchange *exchange, const ProtobufCMessageDescriptor *type,
                           struct grpc_answer *answer)
{
	grpc_read_answer(exchange, type, answer);
	REQUIRE((answer->outcome == GRPC_OK) == (answer->message != NULL));
	REQUIRE(answer->message || answer->problem[0]);
	return answer->message;
}

static void require_order(const struct sandboxes *sandboxes)
{
	ARRAY_FOREACH (sandbox, sandboxes->list) {
		REQUIRE(!is_empty(sandbox->id) && sandbox->name && sandbox->namespace &&
		        sandbox->created_at >= 0);
		REQUIRE(sandbox == sandboxes->list.items || sandbox[-1].created_at >= sandbox->created_at);
		ARRAY_FOREACH (container, sandbox->containers) {
			REQUIRE(!is_empty(container->id) && sandbox_container(sandbox, container->name));
			REQUIRE(container == sandbox->containers.items ||
			        container[-1].created_at >= container->created_at);
		}
	}
}

/* No list can be both of sandboxes and of containers, so the containers get a sandbox whose id is "s". */
static void read_body(const struct buffer *body)
{
	char *headers[] = {"grpc-status: 0"};
	const struct http_exchange exchange = {
	        .state = HTTP_ANSWERED,
	        .status = 200,
	        .body = *body,
	        .headers = {.items = headers, .count = LENGTH_OF(headers)},
	};
	AUTO(grpc_answer_clear) struct grpc_answer first = {0}, second = {0}, third = {0};
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0}, one = {0};
	struct runtime_container container = {0};
	struct error err;

	const Cri__SandboxList *listed = read_as(&exchange, &cri__sandbox_list__descriptor, &first);
	if (listed && cri_add_sandboxes(listed, body->size % 4 == 0, &sandboxes, &err) == 0)
		require_order(&sandboxes);

	ARRAY_APPEND(one.list, (struct sandbox){.id = "s", .namespace = "", .name = ""});
	const Cri__ContainerList *containers = read_as(&exchange, &cri__container_list__descriptor, &second);
	if (containers && cri_add_containers(containers, &one, &err) == 0)
		require_order(&one);

	const Cri__ContainerStatusAnswer *status =
	        read_as(&exchange, &cri__container_status_answer__descriptor, &third);
	if (status && status->status) {
		cri_set_status(status->status, &one.arena, &container);
		REQUIRE(container.started_at >= 0 && container.finished_at >= 0);
		REQUIRE(cri_container_pid(status) >= 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer raw = buffer_of(data, size), framed = {0};
	uint32_t wire_size = htonl((uint32_t)size);

	read_body(&raw);

	/* Few mutations keep a frame's size right, so the input is also tried as the message in a good frame.
	 */
	buffer_append(&framed, "", 1);
	buffer_append(&framed, &wire_size, sizeof wire_size);
	buffer_append(&framed, raw.data, raw.size);
	read_body(&framed);
	return 0;
}
