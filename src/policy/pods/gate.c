/* Reads from a gated pod which node it belongs to, and what it waits for. */
#include "guard/policy/pods/gate.h"

bool gate_find(const struct pod *pod, const char *gate, size_t *index)
{
	for (size_t i = 0; i < pod->gates.count; i++) {
		if (streq(pod->gates.items[i], gate)) {
			*index = i;
			return true;
		}
	}
	return false;
}

bool gate_is_pinned(const struct pod *pod, const char *node, const char *hostname)
{
	if (hostname && streq(pod->selected_hostname, hostname))
		return true;

	/* The terms are alternatives, so each of them must lead here. */
	ARRAY_FOREACH (placement, pod->placements) {
		bool by_name = node && streq(placement->node_name, node);
		bool by_label = hostname && streq(placement->hostname, hostname);

		if (!by_name && !by_label)
			return false;
	}
	return pod->placements.count > 0;
}

bool gate_is_unpinned(const struct pod *pod)
{
	const char *node = NULL;
	const char *hostname = pod->selected_hostname;

	/* If any node can take the pod for its own, it is one with the first name and label that it gives. */
	ARRAY_FOREACH (placement, pod->placements) {
		if (!node)
			node = placement->node_name;
		if (!hostname)
			hostname = placement->hostname;
	}
	return !gate_is_pinned(pod, node, hostname);
}

bool prerequisite_parse(const char *text, struct prerequisite *prerequisite)
{
	size_t name_size = strcspn(text, "=");

	*prerequisite = (struct prerequisite){.revision = NO_REVISION};
	if (text[name_size] != '=' || name_size >= sizeof prerequisite->pod)
		return false;
	memcpy(prerequisite->pod, text, name_size);
	prerequisite->revision = parse_number(text + name_size + 1);
	return prerequisite->revision != NO_REVISION && is_static_pod_name(prerequisite->pod);
}
