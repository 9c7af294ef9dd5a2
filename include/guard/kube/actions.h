/* The requests that change a pod. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/pod.h"

/* Returns ANSWER_OK, ANSWER_NOT_FOUND (also if another pod has the name now), or ANSWER_PROTECTED with why.
 */
int kube_evict(struct client *client, const struct pod *pod, struct buffer *refusal, struct deadline deadline,
               struct error *err);

struct gate_removal {
	const char *namespace, *name, *uid, *version; /* of the pod that was judged */
	const char *gate;
	size_t index;
};

/* Returns ANSWER_OK, ANSWER_NOT_FOUND, or ANSWER_CONFLICT if the pod has changed in any way. */
int kube_remove_gate(struct client *client, const struct gate_removal *removal, struct deadline deadline,
                     struct error *err);
