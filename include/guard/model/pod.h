/* A pod, reduced to what we decide on. Absent strings are NULL, and absent times 0. */
#pragma once

#include "guard/codec/value.h"

#define HOSTNAME_LABEL "kubernetes.io/hostname"

enum phase {
	PHASE_NONE,
	PHASE_PENDING,
	PHASE_RUNNING,
	PHASE_SUCCEEDED,
	PHASE_FAILED,
	PHASE_UNKNOWN
};
enum restart_policy {
	RESTART_ALWAYS,
	RESTART_ON_FAILURE,
	RESTART_NEVER
};
enum container_kind {
	CONTAINER_INIT,
	CONTAINER_REGULAR,
	CONTAINER_EPHEMERAL
};
enum container_state {
	CONTAINER_UNREPORTED, /* declared, with no status yet */
	CONTAINER_WAITING,
	CONTAINER_RUNNING,
	CONTAINER_TERMINATED
};

/* Why a container waits, or how it ended. */
struct cause {
	const char *reason;
	const char *message;
	int64_t exit_code; /* of a termination */
};

struct container {
	const char *name;
	enum container_kind kind;
	enum container_state state;
	enum restart_policy restart_policy; /* the one in effect for this container */
	bool sidecar;                       /* an init container that goes on running beside the others */
	bool ready;
	bool terminated_before; /* and `last` says how */
	int64_t restarts;
	msec_t started_at;
	struct cause current;
	struct cause last;
};

struct label {
	const char *key;
	const char *value;
};

struct condition {
	const char *type;
	const char *status;
	const char *reason;
	const char *message;
	msec_t changed_at;
};

struct owner {
	const char *api_version;
	const char *kind;
	const char *name;
	const char *uid;
	bool controller;
};

/* One term of a required node affinity. A member is set if the term allows only that one value. */
struct placement {
	const char *node_name;
	const char *hostname;
};

/* The annotations that we decide on; pod_parse.c has their keys. One that is present but empty is "". */
struct annotations {
	/* The kubelet's, on a mirror pod. */
	const char *mirror;
	const char *config_hash;
	const char *config_seen;
	/* Argo CD's and Helm's. */
	const char *argo_hook;
	const char *helm_hook;
	const char *ignore_restart_policy;
	/* The descheduler's. */
	const char *evict;
	const char *prefer_no_eviction;
	/* Ours: the revision that a gated pod waits for. */
	const char *after;
};

struct pod {
	struct arena arena; /* holds the pod itself, and all that it points to */

	/* From the metadata. */
	const char *namespace;
	const char *name;
	const char *uid;
	const char *version; /* resourceVersion */
	msec_t created_at;
	msec_t deleted_at; /* when its deletion was asked for */
	struct annotations annotations;
	ARRAY(struct label) labels;
	ARRAY(struct owner) owners;

	/* From the spec. */
	const char *node;
	enum restart_policy restart_policy;
	msec_t grace_period;
	int64_t priority;
	bool local_storage;            /* it has an emptyDir or a hostPath */
	const char *selected_hostname; /* what its node selector asks of HOSTNAME_LABEL */
	ARRAY(struct placement) placements;
	ARRAY(const char *) gates;           /* scheduling gates */
	ARRAY(const char *) readiness_gates; /* the types of the conditions that it needs to be Ready */

	/* From the status. */
	enum phase phase;
	const char *reason;
	const char *message;
	ARRAY(struct condition) conditions;
	ARRAY(struct container) containers; /* those declared, and any other that has a status */

	msec_t newest_timestamp; /* the last time at which anything is known to have happened to it */
};

/* Frees the pod, if there is one, and sets the pointer to NULL. */
void pod_free(struct pod **pod);

/* The phase as Kubernetes spells it. */
const char *phase_name(enum phase phase);
/* The label's value, or NULL. */
const char *pod_label(const struct pod *pod, const char *key);
/* The condition of that type, or NULL. */
const struct condition *pod_condition(const struct pod *pod, const char *type);
/* False for NULL. Ignores case, as an unquoted True in YAML is a boolean. */
bool condition_is(const struct condition *condition, const char *status);
/* Whether the phase is Succeeded or Failed. A container may be running nevertheless. */
bool pod_finished(const struct pod *pod);
/* The first container of any kind that is running, or NULL. */
const struct container *pod_running_container(const struct pod *pod);
/* The sum of the containers' restart counts. */
int64_t pod_restarts(const struct pod *pod, bool with_init);

/* Appends a phrase such as "init container setup". */
void describe_container(const struct container *container, struct buffer *out);
/* Appends a phrase such as "Failed (Evicted): The node was low on memory". */
void describe_phase(const struct pod *pod, struct buffer *out);
/* Appends " (reason): message", as far as they are there. Of a long message, it keeps the start. */
void describe_cause(const char *reason, const char *message, struct buffer *out);
/* The same for a container. Its message is a log or a chain of errors, so the end is what is kept. */
void describe_container_cause(const struct cause *cause, struct buffer *out);

/* Receives pods one at a time, from a list or a file. */
struct pod_sink {
	/* May TAKE() the pod. */
	void (*add)(void *context, struct pod **pod);
	/* The list starts over, so forget the pods that have come. */
	void (*reset)(void *context);
	void *context;
};
