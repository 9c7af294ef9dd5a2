/* Look-ups in what the container runtime said. */
#include "guard/model/runtime.h"

void sandboxes_clear(struct sandboxes *sandboxes)
{
	ARRAY_FOREACH (sandbox, sandboxes->list) {
		ARRAY_CLEAR(sandbox->labels);
		ARRAY_CLEAR(sandbox->containers);
	}
	ARRAY_CLEAR(sandboxes->list);
	arena_clear(&sandboxes->arena);
	*sandboxes = (struct sandboxes){0};
}

const char *sandbox_label(const struct sandbox *sandbox, const char *key)
{
	ARRAY_FOREACH (label, sandbox->labels)
		if (streq(label->key, key))
			return label->value;
	return NULL;
}

const struct runtime_container *sandbox_container(const struct sandbox *sandbox, const char *name)
{
	ARRAY_FOREACH (container, sandbox->containers)
		if (streq(container->name, name))
			return container;
	return NULL;
}

const struct runtime_container *sandbox_live_container(const struct sandbox *sandbox)
{
	ARRAY_FOREACH (container, sandbox->containers)
		if (container->state != RUNTIME_STATE_EXITED)
			return container;
	return NULL;
}

const char *runtime_state_name(enum runtime_state state)
{
	static const char *const names[] = {
	        [RUNTIME_STATE_UNKNOWN] = "unknown",
	        [RUNTIME_STATE_CREATED] = "created",
	        [RUNTIME_STATE_RUNNING] = "running",
	        [RUNTIME_STATE_EXITED] = "exited",
	};

	return names[state];
}
