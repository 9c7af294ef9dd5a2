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
	CONTAINER_UNREPORTED,
	CONTAINER_WAITING,
	CONTAINER_RUNNING,
	CONTAINER_TERMINATED
};

struct cause {
	const char *reason, *message;
	int64_t exit_code; /* of a termination */
};

struct container {
	const char *name;
	enum container_kind kind;
	enum container_state state;
	enum restart_policy restart_policy; /* the one in effect for this container */
	bool ready, terminated_before;
	int64_t restarts;
	msec_t started_at;
	struct cause current, last;
};

struct label {
	const char *key, *value;
};

struct condition {
	const char *type, *status;
	msec_t changed_at;
};

struct owner {
	const char *api_version, *kind, *name, *uid;
	bool controller;
};

/* One of the alternatives under which a pod may be scheduled. Either member ties it to one node. */
struct placement {
	const char *node_name, *hostname;
};

struct annotations {
	const char *mirror, *config_hash, *config_seen;
	const char *argo_hook, *helm_hook, *ignore_restart_policy;
	const char *evict, *prefer_no_eviction;
	const char *after;
};

struct pod {
	struct arena arena;
	const char *namespace, *name, *uid, *version, *node;
	enum phase phase;
	enum restart_policy restart_policy;
	const char *reason, *message;
	msec_t created_at, deleted_at, newest_timestamp;
	msec_t grace_period;
	int64_t priority;
	bool local_storage;
	struct annotations annotations;
	const char *selected_hostname;
	ARRAY(struct label) labels;
	ARRAY(struct container) containers; /* those declared, and any other that has a status */
	ARRAY(struct condition) conditions;
	ARRAY(struct owner) owners;
	ARRAY(struct placement) placements;
	ARRAY(const char *) gates;
};

int pod_parse(const struct value *object, struct pod **parsed, struct error *err);
void pod_free(struct pod **pod);

const char *phase_name(enum phase phase);
const char *pod_label(const struct pod *pod, const char *key);
const struct condition *pod_condition(const struct pod *pod, const char *type);
/* Ignores case, as an unquoted True in YAML is a boolean. */
bool condition_is(const struct condition *condition, const char *status);
bool pod_finished(const struct pod *pod);
const struct container *pod_running_container(const struct pod *pod);
int64_t pod_restarts(const struct pod *pod, bool with_init);

/* Phrases for reasons: "init container setup", and "Failed (Evicted): The node was low on memory". */
void describe_container(const struct container *container, struct buffer *out);
void describe_phase(const struct pod *pod, struct buffer *out);
/* Appends " (reason): message", as far as they are there. */
void describe_cause(const char *reason, const char *message, struct buffer *out);

/* Receives pods one at a time, from a list or a file. */
struct pod_sink {
	void (*add)(void *context, struct pod **pod); /* may TAKE() the pod */
	void (*reset)(void *context);                 /* a list starts over */
	void *context;
};
