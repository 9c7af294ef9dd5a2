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

int selector_parse(const char *text, struct selector *selector, struct error *err);
bool selector_matches(const struct selector *selector, const struct pod *pod);
void selector_clear(struct selector *selector);
