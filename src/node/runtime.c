/* Chooses the container runtime to ask, and makes the CRI calls. */
#include "guard/node/runtime.h"

#include <errno.h>

#include "guard/node/cri.h"
#include "guard/node/grpc.h"
#include "guard/node/runtime_socket.h"

#define RUNTIME_SERVICE "runtime.v1.RuntimeService/"
#define IMAGE_SERVICE "runtime.v1.ImageService/"

#define NAMESPACE_LABEL "io.kubernetes.pod.namespace"
#define NAME_LABEL "io.kubernetes.pod.name"

static const char *const usual_sockets[] = {
        "/run/containerd/containerd.sock",
        "/run/crio/crio.sock",
        "/run/cri-dockerd.sock",
        "/run/k3s/containerd/containerd.sock",
};

struct runtime {
	/* Exactly one of these two is set. */
	char *socket;
	char *absence;
	bool named;
	bool refused;
};

void runtime_free(struct runtime **pointer)
{
	struct runtime *runtime = TAKE(*pointer);

	if (!runtime)
		return;
	free(runtime->socket);
	free(runtime->absence);
	free(runtime);
}

const char *runtime_socket(const struct runtime *runtime)
{
	return runtime ? runtime->socket : NULL;
}

bool runtime_present(const struct runtime *runtime)
{
	return runtime_socket(runtime) != NULL;
}

const char *runtime_absence(const struct runtime *runtime)
{
	return runtime ? runtime->absence : "none was looked for";
}

bool runtime_refused(const struct runtime *runtime)
{
	return runtime && runtime->refused;
}

bool runtime_was_named(const struct runtime *runtime)
{
	return runtime && runtime->named;
}

static void use_socket(struct runtime *runtime, const char *socket)
{
	string_replace(&runtime->socket, socket);
	string_replace(&runtime->absence, NULL);
	runtime->refused = false;
}

static void do_without(struct runtime *runtime, const char *socket, const char *why)
{
	free(runtime->absence);
	runtime->absence = xformat("%s: %s", socket, why);
	string_replace(&runtime->socket, NULL);
}

static int fail_at(const char *socket, const char *problem, struct error *err)
{
	error_set(err, FAILURE_GENERAL, "cannot ask the container runtime at %s: %s", socket, problem);
	return fail_advising(
	        err,
	        "Check that the runtime is running and that you are root, name another with --runtime-endpoint, or do without by '--runtime-endpoint none'");
}

/* Fails only on a signal: the outcome is in the answer. */
static int call(const char *socket, const char *method, const ProtobufCMessage *message,
                const ProtobufCMessageDescriptor *answer_type, msec_t deadline, struct grpc_answer *answer,
                struct error *err)
{
	const struct grpc_request request = {
	        .unix_socket = socket,
	        .authority = "localhost",
	        .method = method,
	        .message = message,
	        .answer_type = answer_type,
	        .deadline = earlier(deadline, monotonic_now() + RUNTIME_PATIENCE),
	};

	return grpc_call(&request, answer, err);
}

/* A full queue of connections shows a runtime that is there but slow. Its calls will say so. */
static int knock(const char *socket)
{
	struct socket_peer peer;
	int number = runtime_socket_knock(socket, &peer);

	return number == EAGAIN ? 0 : number;
}

static int open_named(struct runtime *runtime, const struct named_socket *named, struct error *err)
{
	int number = knock(named->path);

	if (number == 0) {
		runtime->named = true;
		use_socket(runtime, named->path);
		return 0;
	}
	/* Another program's settings must not stop a user who is not root, or a machine that is no longer a
	 * node. */
	if (named->kind == SOCKET_NAMED_BY_CRICTL && (number == EACCES || number == ENOENT)) {
		do_without(runtime, named->path, strerror(number));
		runtime->refused = true;
		return 0;
	}

	AUTO_FREE char *problem = xformat("%s (it is named by %s)", strerror(number), named->source);
	return fail_at(named->path, problem, err);
}

static int open_usual(struct runtime *runtime, msec_t deadline, struct error *err)
{
	const char *listening[LENGTH_OF(usual_sockets)];
	size_t count = 0;

	runtime->absence = xstrdup("there is no socket in the usual places");
	for (size_t i = 0; i < LENGTH_OF(usual_sockets); i++) {
		int number = knock(usual_sockets[i]);

		if (number == 0) {
			listening[count++] = usual_sockets[i];
		} else if (number != ENOENT) {
			do_without(runtime, usual_sockets[i], strerror(number));
			runtime->refused = true;
		}
	}

	/* Docker brings a containerd that has CRI turned off. With only one to choose from, spare the call.
	 */
	for (size_t i = 0; i < count; i++) {
		AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
		const Cri__Empty request = CRI__EMPTY__INIT;

		use_socket(runtime, listening[i]);
		if (i == count - 1)
			break;
		if (call(listening[i], RUNTIME_SERVICE "Version", &request.base, &cri__empty__descriptor,
		         deadline, &answer, err) < 0)
			return -1;
		if (answer.outcome != GRPC_UNIMPLEMENTED)
			break;
	}
	return 0;
}

int runtime_open(const char *endpoint, msec_t deadline, struct runtime **opened, struct error *err)
{
	AUTO(runtime_free) struct runtime *runtime = xcalloc(1, sizeof *runtime);
	struct named_socket named;

	if (runtime_socket_named(endpoint, &named, err) < 0)
		return -1;

	if (named.kind == SOCKET_NONE_WANTED) {
		runtime->absence = xformat("%s is 'none'", named.source);
	} else if (named.kind == SOCKET_NOT_NAMED) {
		if (open_usual(runtime, deadline, err) < 0)
			return -1;
	} else if (open_named(runtime, &named, err) < 0) {
		return -1;
	}
	*opened = TAKE(runtime);
	return 0;
}

struct runtime *runtime_await(const char *endpoint)
{
	struct named_socket named;
	struct error ignored;

	if (!endpoint || runtime_socket_named(endpoint, &named, &ignored) < 0)
		return NULL;

	struct runtime *runtime = xcalloc(1, sizeof *runtime);
	use_socket(runtime, named.path);
	return runtime;
}

/* A label selector in protobuf-c's form. */
struct filter {
	struct arena arena;
	ARRAY(Cri__Pair *) pairs;
};

static void filter_clear(struct filter *filter)
{
	ARRAY_CLEAR(filter->pairs);
	arena_clear(&filter->arena);
}

static void filter_add(struct filter *filter, const char *key, const char *value)
{
	if (!value)
		return;

	Cri__Pair *pair = arena_alloc(&filter->arena, 1, sizeof *pair);
	cri__pair__init(pair);
	pair->key = arena_strdup(&filter->arena, key);
	pair->value = arena_strdup(&filter->arena, value);
	ARRAY_APPEND(filter->pairs, pair);
}

static int list_sandboxes(struct runtime *runtime, const struct sandbox_query *query, msec_t deadline,
                          struct sandboxes *sandboxes, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	AUTO(filter_clear) struct filter labels = {0};
	Cri__SandboxFilter filter = CRI__SANDBOX_FILTER__INIT;
	Cri__ListSandboxesRequest request = CRI__LIST_SANDBOXES_REQUEST__INIT;
	struct error nonsense;

	filter_add(&labels, NAMESPACE_LABEL, query->namespace);
	filter_add(&labels, NAME_LABEL, query->name);
	for (size_t i = 0; i < query->label_count; i++)
		filter_add(&labels, query->labels[i].key, query->labels[i].value);
	filter.labels = labels.pairs.items;
	filter.n_labels = labels.pairs.count;
	/* Even an empty filter is sent. Without one, cri-dockerd adds sandboxes that no longer exist. */
	request.filter = &filter;

	if (call(runtime->socket, RUNTIME_SERVICE "ListPodSandbox", &request.base,
	         &cri__sandbox_list__descriptor, deadline, &answer, err) < 0)
		return -1;
	if (answer.outcome == GRPC_UNIMPLEMENTED && !runtime->named) {
		do_without(runtime, runtime->socket, "it does not serve CRI");
		return 0;
	}
	if (answer.outcome != GRPC_OK)
		return fail_at(runtime->socket, answer.problem, err);
	if (cri_add_sandboxes(answer.message, query->only_static, sandboxes, &nonsense) < 0)
		return fail_at(runtime->socket, nonsense.message, err);
	sandboxes->seen = true;
	return 0;
}

/* A container has its pod's name and namespace as labels, but not the pod's own labels. */
static int list_containers(const struct runtime *runtime, const struct sandbox_query *query, msec_t deadline,
                           struct sandboxes *sandboxes, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	AUTO(filter_clear) struct filter labels = {0};
	Cri__ContainerFilter filter = CRI__CONTAINER_FILTER__INIT;
	Cri__ListContainersRequest request = CRI__LIST_CONTAINERS_REQUEST__INIT;
	struct error nonsense;

	filter_add(&labels, NAMESPACE_LABEL, query->namespace);
	filter_add(&labels, NAME_LABEL, query->name);
	filter.labels = labels.pairs.items;
	filter.n_labels = labels.pairs.count;
	request.filter = &filter;

	if (call(runtime->socket, RUNTIME_SERVICE "ListContainers", &request.base,
	         &cri__container_list__descriptor, deadline, &answer, err) < 0)
		return -1;
	if (answer.outcome != GRPC_OK)
		return fail_at(runtime->socket, answer.problem, err);
	if (cri_add_containers(answer.message, sandboxes, &nonsense) < 0)
		return fail_at(runtime->socket, nonsense.message, err);
	return 0;
}

/* The answer has no message if the container or sandbox has been removed since it was listed. */
static int ask_status(const struct runtime *runtime, const char *method, const Cri__StatusRequest *request,
                      const ProtobufCMessageDescriptor *answer_type, msec_t deadline,
                      struct grpc_answer *answer, struct error *err)
{
	if (call(runtime->socket, method, &request->base, answer_type, deadline, answer, err) < 0)
		return -1;
	if (answer->outcome == GRPC_OK || answer->outcome == GRPC_NOT_FOUND)
		return 0;
	/* cri-dockerd passes on Docker's words, with no status of their own. */
	if (strstr(answer->problem, "No such container"))
		return 0;
	return fail_at(runtime->socket, answer->problem, err);
}

/* Drops the containers that have been removed meanwhile. */
static int add_statuses(const struct runtime *runtime, struct sandbox *sandbox, struct arena *arena,
                        msec_t deadline, struct error *err)
{
	size_t kept = 0;

	ARRAY_FOREACH (container, sandbox->containers) {
		AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
		Cri__StatusRequest request = CRI__STATUS_REQUEST__INIT;

		request.id = (char *)container->id;
		if (ask_status(runtime, RUNTIME_SERVICE "ContainerStatus", &request,
		               &cri__container_status_answer__descriptor, deadline, &answer, err) < 0)
			return -1;

		const Cri__ContainerStatusAnswer *found = answer.message;
		if (!found)
			continue;
		if (!found->status)
			return fail_at(runtime->socket, "it gives no status for a container that it lists",
			               err);
		cri_set_status(found->status, arena, container);
		sandbox->containers.items[kept++] = *container;
	}
	sandbox->containers.count = kept;
	return 0;
}

int runtime_list(struct runtime *runtime, const struct sandbox_query *query, msec_t deadline,
                 struct sandboxes *sandboxes, struct error *err)
{
	AUTO(sandboxes_clear) struct sandboxes found = {.seen_at = wall_now()};

	sandboxes_clear(sandboxes);
	if (!runtime_present(runtime))
		return 0;

	if (list_sandboxes(runtime, query, deadline, &found, err) < 0)
		return -1;
	if (!found.seen)
		return 0;
	if (found.list.count > 0 && list_containers(runtime, query, deadline, &found, err) < 0)
		return -1;
	ARRAY_FOREACH (sandbox, found.list)
		if (query->with_status && add_statuses(runtime, sandbox, &found.arena, deadline, err) < 0)
			return -1;
	*sandboxes = TAKE(found);
	return 0;
}

int runtime_find_image(struct runtime *runtime, const char *image, msec_t deadline,
                       enum image_presence *presence, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Cri__ImageName name = CRI__IMAGE_NAME__INIT;
	Cri__ImageRequest request = CRI__IMAGE_REQUEST__INIT;

	*presence = IMAGE_NOT_SEEN;
	if (!runtime_present(runtime))
		return 0;

	name.name = (char *)image;
	request.image = &name;
	if (call(runtime->socket, IMAGE_SERVICE "ImageStatus", &request.base, &cri__image_answer__descriptor,
	         deadline, &answer, err) < 0)
		return -1;
	if (answer.outcome != GRPC_OK)
		return fail_at(runtime->socket, answer.problem, err);

	const Cri__ImageAnswer *found = answer.message;
	*presence = found->image ? IMAGE_PRESENT : IMAGE_ABSENT;
	return 0;
}

int runtime_container_pid(struct runtime *runtime, const char *container_id, msec_t deadline, int *pid,
                          struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Cri__StatusRequest request = CRI__STATUS_REQUEST__INIT;

	*pid = 0;
	if (!runtime_present(runtime))
		return 0;

	request.id = (char *)container_id;
	request.verbose = true;
	if (ask_status(runtime, RUNTIME_SERVICE "ContainerStatus", &request,
	               &cri__container_status_answer__descriptor, deadline, &answer, err) < 0)
		return -1;
	if (answer.message)
		*pid = cri_container_pid(answer.message);
	return 0;
}

int runtime_sandbox_address(struct runtime *runtime, const char *sandbox_id, msec_t deadline, char **address,
                            struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Cri__StatusRequest request = CRI__STATUS_REQUEST__INIT;

	*address = NULL;
	if (!runtime_present(runtime))
		return 0;

	request.id = (char *)sandbox_id;
	if (ask_status(runtime, RUNTIME_SERVICE "PodSandboxStatus", &request,
	               &cri__sandbox_status_answer__descriptor, deadline, &answer, err) < 0)
		return -1;

	const Cri__SandboxStatusAnswer *found = answer.message;
	if (found && found->status && found->status->network)
		*address = xstrdup(text_or(found->status->network->ip, NULL));
	return 0;
}

int runtime_stop_container(struct runtime *runtime, const char *container_id, msec_t grace_period,
                           struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Cri__StopRequest stop = CRI__STOP_REQUEST__INIT;
	const struct grpc_request request = {
	        .unix_socket = runtime_socket(runtime),
	        .authority = "localhost",
	        .method = RUNTIME_SERVICE "StopContainer",
	        .message = &stop.base,
	        .answer_type = &cri__empty__descriptor,
	        .deadline = monotonic_now() + grace_period + RUNTIME_PATIENCE,
	};

	if (!runtime_present(runtime))
		return fail(err, FAILURE_GENERAL, "there is no container runtime: %s",
		            runtime_absence(runtime));

	stop.id = (char *)container_id;
	stop.seconds = grace_period / SECONDS(1);
	if (grpc_call(&request, &answer, err) < 0)
		return -1;
	if (answer.outcome != GRPC_OK && answer.outcome != GRPC_NOT_FOUND)
		return fail_at(runtime->socket, answer.problem, err);
	return 0;
}
