/* Questions about a pod, and phrases that describe it. pod_parse.c builds one. */
#include "guard/model/pod.h"

enum {
	LONGEST_MESSAGE = 240 /* bytes of a pod's own text in one of our messages */
};

void pod_free(struct pod **pod)
{
	if (!*pod)
		return;

	/* The pod lives in its own arena, so the arena must be copied out before it is freed. */
	struct arena arena = (*pod)->arena;
	*pod = NULL;
	arena_clear(&arena);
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
	if (container->sidecar)
		buffer_puts(out, "sidecar ");
	else if (container->kind == CONTAINER_INIT)
		buffer_puts(out, "init ");
	else if (container->kind == CONTAINER_EPHEMERAL)
		buffer_puts(out, "ephemeral ");
	buffer_printf(out, "container %.63s", container->name);
}

static size_t size_without_trailing_space(const char *text)
{
	size_t size = strlen(text_or(text, ""));

	while (size > 0 && strchr(" \r\n", text[size - 1]))
		size--;
	return size;
}

static bool continues_utf8_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void describe_cause(const char *reason, const char *message, struct buffer *out)
{
	size_t size = size_without_trailing_space(message);

	if (reason)
		buffer_printf(out, " (%.63s)", reason);
	if (size == 0)
		return;
	if (size <= LONGEST_MESSAGE) {
		buffer_printf(out, ": %.*s", (int)size, message);
		return;
	}

	size = LONGEST_MESSAGE;
	while (size > 0 && continues_utf8_character(message[size]))
		size--;
	buffer_printf(out, ": %.*s...", (int)size, message);
}

void describe_container_cause(const struct cause *cause, struct buffer *out)
{
	size_t size = size_without_trailing_space(cause->message);

	if (size <= LONGEST_MESSAGE) {
		describe_cause(cause->reason, cause->message, out);
		return;
	}

	const char *end = cause->message + size;
	const char *start = end - LONGEST_MESSAGE;
	while (start < end && continues_utf8_character(*start))
		start++;
	describe_cause(cause->reason, NULL, out);
	buffer_printf(out, ": ...%.*s", (int)(end - start), start);
}

void describe_phase(const struct pod *pod, struct buffer *out)
{
	buffer_puts(out, phase_name(pod->phase));
	describe_cause(pod->reason, pod->message, out);
}
