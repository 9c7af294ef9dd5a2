/* Turns the runtime's decoded answers into our model. protobuf-c gives "" for a string that is absent. */
#include "guard/node/cri.h"

#include <limits.h>

#include "guard/codec/document.h"
#include "guard/model/rehearsal.h"

#define NANOSECONDS_PER_MSEC 1000000

/* For a time that has not come, cri-dockerd sends Go's zero time, which overflows to a negative number. */
static msec_t time_of(int64_t nanoseconds)
{
	return later(nanoseconds, 0) / NANOSECONDS_PER_MSEC;
}

static const char *copy(struct arena *arena, const char *text)
{
	return arena_strdup(arena, text_or(text, NULL));
}

static const char *find_value(Cri__Pair *const *pairs, size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (streq(pairs[i]->key, key))
			return pairs[i]->value;
	return NULL;
}

static const char *annotation(const Cri__Sandbox *sandbox, const char *key)
{
	return find_value(sandbox->annotations, sandbox->n_annotations, key);
}

static enum runtime_state state_of(Cri__ContainerState state)
{
	switch (state) {
	case CRI__CONTAINER_STATE__CREATED:
		return RUNTIME_STATE_CREATED;
	case CRI__CONTAINER_STATE__RUNNING:
		return RUNTIME_STATE_RUNNING;
	case CRI__CONTAINER_STATE__EXITED:
		return RUNTIME_STATE_EXITED;
	default:
		return RUNTIME_STATE_UNKNOWN;
	}
}

/* cri-dockerd lists times in whole seconds, so two runs can have the same. */
static int newest_sandbox_first(const void *left, const void *right)
{
	const struct sandbox *a = left, *b = right;

	if (a->created_at != b->created_at)
		return COMPARE(b->created_at, a->created_at);
	if (a->config_seen != b->config_seen)
		return COMPARE(b->config_seen, a->config_seen);
	return COMPARE(b->attempt, a->attempt);
}

static int newest_container_first(const void *left, const void *right)
{
	const struct runtime_container *a = left, *b = right;

	if (a->created_at != b->created_at)
		return COMPARE(b->created_at, a->created_at);
	return COMPARE(b->attempt, a->attempt);
}

static int by_id(const void *left, const void *right)
{
	const struct sandbox *a = left, *b = right;

	return strcmp(a->id, b->id);
}

/* Protobuf skips what it does not know, so some other message would pass for an empty list. */
static int check_is_list(const ProtobufCMessage *answer, size_t count, struct error *err)
{
	if (count == 0 && answer->n_unknown_fields > 0)
		return fail(err, FAILURE_GENERAL, "its answer is not a list");
	return 0;
}

int cri_add_sandboxes(const Cri__SandboxList *answer, bool only_static, struct sandboxes *sandboxes,
                      struct error *err)
{
	struct arena *arena = &sandboxes->arena;

	if (check_is_list(&answer->base, answer->n_items, err) < 0)
		return -1;
	for (size_t i = 0; i < answer->n_items; i++) {
		const Cri__Sandbox *item = answer->items[i];
		const Cri__SandboxMetadata *metadata = item->metadata;

		if (is_empty(item->id) || !metadata)
			return fail(err, FAILURE_GENERAL, "it lists a sandbox with no id or no metadata");

		struct sandbox sandbox = {
		        .is_static = streq(annotation(item, "kubernetes.io/config.source"), "file"),
		        .attempt = metadata->attempt,
		        .ready = item->state == CRI__SANDBOX_STATE__READY,
		        .created_at = time_of(item->created_at),
		};
		if (only_static &&
		    (!sandbox.is_static || streq(metadata->pod_namespace, REHEARSAL_NAMESPACE)))
			continue;
		sandbox.id = arena_strdup(arena, item->id);
		sandbox.namespace = arena_strdup(arena, metadata->pod_namespace);
		sandbox.name = arena_strdup(arena, metadata->name);
		sandbox.uid = arena_strdup(arena, metadata->uid);
		sandbox.config_hash = copy(arena, annotation(item, "kubernetes.io/config.hash"));
		if (!timestamp_parse(text_or(annotation(item, "kubernetes.io/config.seen"), ""),
		                     &sandbox.config_seen))
			sandbox.config_seen = 0;
		for (size_t j = 0; j < item->n_labels; j++) {
			struct label label = {
			        .key = arena_strdup(arena, item->labels[j]->key),
			        .value = arena_strdup(arena, item->labels[j]->value),
			};
			ARRAY_APPEND(sandbox.labels, label);
		}
		ARRAY_APPEND(sandboxes->list, sandbox);
	}
	ARRAY_SORT(sandboxes->list, newest_sandbox_first);
	return 0;
}

int cri_add_containers(const Cri__ContainerList *answer, struct sandboxes *sandboxes, struct error *err)
{
	struct arena *arena = &sandboxes->arena;

	if (check_is_list(&answer->base, answer->n_items, err) < 0)
		return -1;
	if (sandboxes->list.count == 0)
		return 0;

	ARRAY_SORT(sandboxes->list, by_id);
	for (size_t i = 0; i < answer->n_items; i++) {
		const Cri__Container *item = answer->items[i];
		const struct sandbox wanted = {.id = item->sandbox_id};

		if (is_empty(item->id) || !item->metadata)
			return fail(err, FAILURE_GENERAL, "it lists a container with no id or no metadata");

		struct sandbox *sandbox =
		        bsearch(&wanted, sandboxes->list.items, sandboxes->list.count, sizeof wanted, by_id);
		if (!sandbox)
			continue;

		struct runtime_container container = {
		        .id = arena_strdup(arena, item->id),
		        .name = arena_strdup(arena, item->metadata->name),
		        .attempt = item->metadata->attempt,
		        .state = state_of(item->state),
		        .created_at = time_of(item->created_at),
		};
		if (item->image)
			container.image = copy(arena, item->image->name);
		ARRAY_APPEND(sandbox->containers, container);
	}

	ARRAY_SORT(sandboxes->list, newest_sandbox_first);
	ARRAY_FOREACH (sandbox, sandboxes->list)
		ARRAY_SORT(sandbox->containers, newest_container_first);
	return 0;
}

void cri_set_status(const Cri__ContainerStatus *status, struct arena *arena,
                    struct runtime_container *container)
{
	container->has_status = true;
	container->state = state_of(status->state);
	container->started_at = time_of(status->started_at);
	container->finished_at = time_of(status->finished_at);
	container->exit_code = status->exit_code;
	container->reason = copy(arena, status->reason);
	container->message = copy(arena, status->message);
	container->log_path = copy(arena, status->log_path);
	if (status->image && !is_empty(status->image->name))
		container->image = copy(arena, status->image->name);
}

/* CRI leaves the verbose part open, but containerd, CRI-O and cri-dockerd all give JSON with a "pid". */
int cri_container_pid(const Cri__ContainerStatusAnswer *answer)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document info = {0};
	struct error ignored;

	if (!answer->status || answer->status->state != CRI__CONTAINER_STATE__RUNNING)
		return 0;
	buffer_puts(&text, text_or(find_value(answer->info, answer->n_info, "info"), "{}"));
	if (document_parse_json(&text, &info, &ignored) < 0)
		return 0;

	int64_t pid = parse_number(text_or(value_text(info.root, "pid"), ""));
	if (pid < 0 || pid > INT_MAX)
		return 0;
	return (int)pid;
}
