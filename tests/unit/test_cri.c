/* What is made of the runtime's answers, in the ways that the runtimes differ. */
#include <arpa/inet.h>

#include "guard/node/cri.h"
#include "guard/node/grpc.h"
#include "support.h"

#define SECOND_NS INT64_C(1000000000)

static Cri__Sandbox *sandbox_in(struct arena *arena, char *id, char *namespace, char *source, int64_t second)
{
	Cri__Sandbox *sandbox = arena_alloc(arena, 1, sizeof *sandbox);
	Cri__SandboxMetadata *metadata = arena_alloc(arena, 1, sizeof *metadata);
	Cri__Pair *annotation = arena_alloc(arena, 1, sizeof *annotation);

	cri__sandbox_metadata__init(metadata);
	metadata->pod_namespace = namespace;
	*annotation = (Cri__Pair){.key = "kubernetes.io/config.source", .value = source};

	cri__sandbox__init(sandbox);
	sandbox->id = id;
	sandbox->metadata = metadata;
	sandbox->created_at = second * SECOND_NS;
	sandbox->annotations = arena_alloc(arena, 1, sizeof(Cri__Pair *));
	sandbox->annotations[sandbox->n_annotations++] = annotation;
	return sandbox;
}

static Cri__Container *container_in(struct arena *arena, char *sandbox_id, uint32_t attempt, int state)
{
	Cri__Container *container = arena_alloc(arena, 1, sizeof *container);
	Cri__ContainerMetadata *metadata = arena_alloc(arena, 1, sizeof *metadata);

	*metadata = (Cri__ContainerMetadata){.name = "main", .attempt = attempt};
	*container = (Cri__Container){.id = "c",
	                              .sandbox_id = sandbox_id,
	                              .metadata = metadata,
	                              .state = (Cri__ContainerState)state};
	return container;
}

TEST(static_pods_come_newest_first_with_their_own_containers)
{
	AUTO(arena_clear) struct arena arena = {0};
	AUTO(sandboxes_clear) struct sandboxes found = {0};
	Cri__Sandbox *sandboxes[] = {
	        sandbox_in(&arena, "a-old", "ns", "file", 1),
	        sandbox_in(&arena, "ordinary", "ns", "api", 2),
	        sandbox_in(&arena, "b-new", "ns", "file", 3),
	        sandbox_in(&arena, "rehearsal", "installer-guard-rehearsal", "file", 4),
	};
	Cri__Container *containers[] = {
	        container_in(&arena, "b-new", 0, CRI__CONTAINER_STATE__EXITED),
	        container_in(&arena, "ordinary", 7, CRI__CONTAINER_STATE__RUNNING),
	        container_in(&arena, "b-new", 1, CRI__CONTAINER_STATE__EXITED),
	        container_in(&arena, "a-old", 0, 99),
	};
	const Cri__SandboxList first = {.items = sandboxes, .n_items = LENGTH_OF(sandboxes)};
	const Cri__ContainerList second = {.items = containers, .n_items = LENGTH_OF(containers)};
	struct error err;

	assert_int_equal(cri_add_sandboxes(&first, true, &found, &err), 0);
	assert_int_equal(cri_add_containers(&second, &found, &err), 0);

	assert_int_equal(found.list.count, 2);
	assert_string_equal(found.list.items[0].id, "b-new");
	assert_int_equal(found.list.items[0].created_at, SECONDS(3));
	assert_int_equal(sandbox_container(&found.list.items[0], "main")->attempt, 1);
	assert_null(sandbox_live_container(&found.list.items[0]));
	/* A state that we do not know may be a running one. */
	assert_non_null(sandbox_live_container(&found.list.items[1]));
}

TEST(gos_zero_time_is_no_time)
{
	AUTO(arena_clear) struct arena arena = {0};
	Cri__ContainerStatus status = CRI__CONTAINER_STATUS__INIT;
	struct runtime_container container = {0};

	status.started_at = SECOND_NS;
	status.finished_at = INT64_C(-6795364578871345152);
	cri_set_status(&status, &arena, &container);
	assert_true(container.has_status && container.started_at == SECONDS(1) && container.finished_at == 0);
	assert_null(container.log_path);
}

TEST(only_a_running_container_has_a_process)
{
	Cri__Pair pair = {.key = "info", .value = "{\"sandboxID\": \"s\", \"pid\": 42}"};
	Cri__Pair *info[] = {&pair};
	Cri__ContainerStatus status = {.state = CRI__CONTAINER_STATE__RUNNING};
	const Cri__ContainerStatusAnswer answer = {.status = &status, .info = info, .n_info = 1};

	assert_int_equal(cri_container_pid(&answer), 42);
	/* CRI-O goes on naming the process after it has ended. */
	status.state = CRI__CONTAINER_STATE__EXITED;
	assert_int_equal(cri_container_pid(&answer), 0);
}

TEST(a_small_answer_cannot_take_much_memory)
{
	static const char empty_sandbox[] = {0x0a, 0x00};
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	AUTO(buffer_clear) struct buffer body = {0};
	char *headers[] = {"grpc-status: 0"};
	uint32_t size = htonl(MIB(2));

	buffer_append(&body, "", 1);
	buffer_append(&body, &size, sizeof size);
	for (size_t i = 0; i < MIB(1); i++)
		buffer_append(&body, empty_sandbox, sizeof empty_sandbox);

	const struct http_exchange exchange = {
	        .state = HTTP_ANSWERED,
	        .status = 200,
	        .body = body,
	        .headers = {.items = headers, .count = LENGTH_OF(headers)},
	};
	grpc_read_answer(&exchange, &cri__sandbox_list__descriptor, &answer);
	expect_part("a million sandboxes", answer.problem, "more than 64 MiB once decoded");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(static_pods_come_newest_first_with_their_own_containers),
	        cmocka_unit_test(gos_zero_time_is_no_time),
	        cmocka_unit_test(only_a_running_container_has_a_process),
	        cmocka_unit_test(a_small_answer_cannot_take_much_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
