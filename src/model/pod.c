#include "guard/model/pod.h"

void pod_free(struct pod **pod)
{
	struct pod *freed = TAKE(*pod);

	if (freed)
		arena_clear(&(struct arena){freed->arena.newest}); /* the pod lives in its own arena */
}

const char *phase_name(enum phase phase)
{
	static const char *const names[] = {
	        [PHASE_NONE] = "no phase",       [PHASE_PENDING] = "Pending", [PHASE_RUNNING] = "Running",
	        [PHASE_SUCCEEDED] = "Succeeded", [PHASE_FAILED] = "Failed",   [PHASE_UNKNOWN] = "Unknown",
	};

	return names[phase];
}

const char *pod_label(const struct pod *pod, const char *key)
{
	ARRAY_FOREACH (label, pod->labels)
		if (streq(label->key, key))
			return label->value;
	return NULL;
}

const struct condition *pod_condition(const struct pod *pod, const char *type)
{
	ARRAY_FOREACH (condition, pod->conditions)
		if (streq(condition->type, type))
			return condition;
	return NULL;
}

bool condition_is(const struct condition *condition, const char *status)
{
	return condition && condition->status && strcasecmp(condition->status, status) == 0;
}

bool pod_finished(const struct pod *pod)
{
	return pod->phase == PHASE_SUCCEEDED || pod->phase == PHASE_FAILED;
}

const struct container *pod_running_container(const struct pod *pod)
{
	ARRAY_FOREACH (container, pod->containers)
		if (container->state == CONTAINER_RUNNING)
			return container;
	return NULL;
}

int64_t pod_restarts(const struct pod *pod, bool with_init)
{
	int64_t restarts = 0;

	ARRAY_FOREACH (container, pod->containers)
		if (with_init || container->kind != CONTAINER_INIT)
			restarts += container->restarts;
	return restarts;
}

void describe_container(const struct container *container, struct buffer *out)
{
	static const char *const kinds[] = {
	        [CONTAINER_INIT] = "init ", [CONTAINER_REGULAR] = "", [CONTAINER_EPHEMERAL] = "ephemeral "};

	buffer_printf(out, "%scontainer %.63s", kinds[container->kind], container->name);
}

void describe_cause(const char *reason, const char *message, struct buffer *out)
{
	enum {
		LONGEST_MESSAGE = 240
	};
	size_t size = message ? strlen(message) : 0;

	if (reason)
		buffer_printf(out, " (%.63s)", reason);
	while (size > 0 && strchr(" \r\n", message[size - 1]))
		size--;
	if (size == 0)
		return;

	bool cut = size > LONGEST_MESSAGE;
	if (cut) /* but not inside a UTF-8 character */
		for (size = LONGEST_MESSAGE; size > 0 && (message[size] & 0xc0) == 0x80;)
			size--;
	buffer_printf(out, ": %.*s%s", (int)size, message, cut ? "..." : "");
}

void describe_phase(const struct pod *pod, struct buffer *out)
{
	buffer_puts(out, phase_name(pod->phase));
	describe_cause(pod->reason, pod->message, out);
}
