/* The kubelet that a manifest is meant for. */
#pragma once

#include <stdbool.h>

/* Versions are minor numbers: 34 is 1.34. */
enum {
	KUBELET_UNKNOWN = 0,
	KUBELET_OLDEST = 24,
	KUBELET_NEWEST = 34, /* that we know the rules of; SCHEMA_NEWEST is the same for fields and values */
};

struct kubelet {
	int version;      /* KUBELET_UNKNOWN is judged as the newest */
	const char *node; /* its name becomes part of the pod's; NULL if that is not known */
};

/* Reads 1.34, v1.34.3 or v1.34.3+rke2r1. False for anything else, and for a version before the oldest. */
bool kubelet_version_parse(const char *text, int *version);
