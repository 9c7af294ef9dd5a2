/* Owns pods, ordered by namespace and name. Zero is an empty set. */
#pragma once

#include "guard/model/pod.h"

struct pod_set {
	struct pod **items;
	size_t count;
};

/* The pod of that name, or NULL. It is good until the set next changes. */
const struct pod *pod_set_find(const struct pod_set *set, const char *namespace, const char *name);
/* Takes the pod, in place of any of the same name. */
void pod_set_put(struct pod_set *set, struct pod **pod);
/* Frees the pod that has this one's name, if there is one. That may be `named_like` itself. */
void pod_set_remove(struct pod_set *set, const struct pod *named_like);
/* Frees every pod, and leaves an empty set. */
void pod_set_clear(struct pod_set *set);
/* A sink that puts what it receives into the set. */
struct pod_sink pod_set_sink(struct pod_set *set);
