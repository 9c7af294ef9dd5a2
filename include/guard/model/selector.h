/* Label selectors, for pods that no API server filters. Zero selects everything. */
#pragma once

#include "guard/model/pod.h"

struct requirement {
	char *key;
	struct strings values; /* none: the key only has to exist */
	bool negated;
};

struct selector {
	struct requirement *items;
	size_t count;
};

/* Reads kubectl's syntax. `selector` is written only on success. */
int selector_parse(const char *text, struct selector *selector, struct error *err);
/* Whether the pod's labels meet every requirement. */
bool selector_matches(const struct selector *selector, const struct pod *pod);
/* Frees the requirements, and leaves a selector that selects everything. */
void selector_clear(struct selector *selector);
