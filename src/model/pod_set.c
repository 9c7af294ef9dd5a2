/* A sorted array of pods, searched by bisection. */
#include "guard/model/pod_set.h"

/* Where the pod is, or where it belongs. */
static size_t position(const struct pod_set *set, const char *namespace, const char *name, bool *found)
{
	size_t low = 0, high = set->count;

	*found = false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = strcmp(namespace, set->items[middle]->namespace);

		if (order == 0)
			order = strcmp(name, set->items[middle]->name);
		if (order == 0) {
			*found = true;
			return middle;
		}
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct pod *pod_set_find(const struct pod_set *set, const char *namespace, const char *name)
{
	bool found;
	size_t at = position(set, namespace, name, &found);

	if (!found)
		return NULL;
	return set->items[at];
}

void pod_set_put(struct pod_set *set, struct pod **pod)
{
	bool found;
	size_t at = position(set, (*pod)->namespace, (*pod)->name, &found);

	if (found) {
		pod_free(&set->items[at]);
	} else {
		ARRAY_APPEND(*set, NULL);
		memmove(set->items + at + 1, set->items + at, (set->count - 1 - at) * sizeof(struct pod *));
	}
	set->items[at] = TAKE(*pod);
}

void pod_set_remove(struct pod_set *set, const struct pod *named_like)
{
	bool found;
	size_t at = position(set, named_like->namespace, named_like->name, &found);

	if (!found)
		return;
	pod_free(&set->items[at]);
	set->count--;
	memmove(set->items + at, set->items + at + 1, (set->count - at) * sizeof(struct pod *));
}

void pod_set_clear(struct pod_set *set)
{
	ARRAY_FOREACH (pod, *set)
		pod_free(pod);
	ARRAY_CLEAR(*set);
}

static void sink_add(void *set, struct pod **pod)
{
	pod_set_put(set, pod);
}

static void sink_reset(void *set)
{
	pod_set_clear(set);
}

struct pod_sink pod_set_sink(struct pod_set *set)
{
	return (struct pod_sink){.add = sink_add, .reset = sink_reset, .context = set};
}
