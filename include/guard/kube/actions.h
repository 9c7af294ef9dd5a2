/* The requests that change a pod. Each names the pod's UID, so a new pod of the same name is left alone. */
#pragma once

#include "guard/kube/client.h"
#include "guard/model/pod.h"

enum eviction_result {
	EVICTION_DONE,
	/* The pod was deleted, or another has its name now. */
	EVICTION_GONE,
	/* A disruption budget or admission control keeps this one pod. */
	EVICTION_REFUSED,
};

struct eviction {
	enum eviction_result result;
	/* An attempt's answer was lost, so the pod may have been evicted whatever the last answer says. */
	bool in_doubt;
	/* The server's words, if it refused. */
	struct error refusal;
};

/* Asks the Eviction API, with retries. It fails on what would stop other evictions too. */
int kube_evict(struct client *client, const struct pod *pod, struct deadline deadline,
               struct eviction *eviction, struct error *err);

/* The strings are borrowed. All but `gate` describe the pod as it was when it was judged. */
struct gate_removal {
	const char *namespace;
	const char *name;
	const char *uid;
	const char *version;
	const char *gate;
	size_t index;
};

enum gate_result {
	GATE_REMOVED,
	GATE_POD_GONE,
	/* The pod has changed in some way since it was judged. */
	GATE_POD_CHANGED,
	/* RBAC or admission control said no. */
	GATE_REFUSED,
	/* The server failed, or its answer was lost. */
	GATE_UNANSWERED,
};

struct gate_answer {
	enum gate_result result;
	/* For the last two results. */
	struct error problem;
	msec_t retry_after;
};

/* A failed patch is not sent again, as the evidence for it may be stale by then: the caller judges the pod
 * anew. */
int kube_remove_gate(struct client *client, const struct gate_removal *removal, struct deadline deadline,
                     struct gate_answer *answer, struct error *err);
