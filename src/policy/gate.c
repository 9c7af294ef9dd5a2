#include "guard/policy/gate.h"

bool gate_find(const struct pod *pod, const char *gate, size_t *index)
{
	for (*index = 0; *index < pod->gates.count; ++*index)
		if (streq(pod->gates.items[*index], gate))
			return true;
	return false;
}

bool gate_is_pinned(const struct pod *pod, const char *node, const char *hostname)
{
	if (hostname && streq(pod->selected_hostname, hostname))
		return true;
	/* The terms are alternatives, so each of them must lead here. */
	ARRAY_FOREACH (placement, pod->placements)
		if (!streq(placement->node_name, node) && !(hostname && streq(placement->hostname, hostname)))
			return false;
	return pod->placements.count > 0;
}

bool prerequisite_parse(const char *text, struct prerequisite *prerequisite)
{
	size_t size = strcspn(text, "=");

	*prerequisite = (struct prerequisite){.revision = NO_REVISION};
	if (!text[size] || size >= sizeof prerequisite->pod)
		return false;
	memcpy(prerequisite->pod, text, size);
	prerequisite->revision = parse_number(text + size + 1);
	return prerequisite->revision != NO_REVISION && is_static_pod_name(prerequisite->pod);
}
