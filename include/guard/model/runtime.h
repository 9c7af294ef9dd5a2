/*
 * What the container runtime says about this node's pods, as plain data. Absent strings are NULL, and absent
 * times 0. Times are on the wall clock. The runtime knows nothing of readiness: that is in the kubelet.
 */
#pragma once

#include "guard/model/pod.h"

enum runtime_state {
	RUNTIME_STATE_UNKNOWN, /* the runtime has lost track of it, so it may be running */
	RUNTIME_STATE_CREATED,
	RUNTIME_STATE_RUNNING,
	RUNTIME_STATE_EXITED,
};

/* One run of a container. A restart makes another, with the same name and the next attempt. */
struct runtime_container {
	const char *id, *name;
	const char *image; /* a name or a digest, as the runtime pleases */
	int64_t attempt;
	enum runtime_state state;
	msec_t created_at;

	/* A list does not give the members below. They are set only if this is true. */
	bool has_status;
	msec_t started_at, finished_at;
	int64_t exit_code;
	const char *reason, *message; /* such as "Error", "OOMKilled" or "StartError" */
	const char *log_path;
};

/* One run of a pod. The kubelet makes another, with the same uid, if this one dies or the node reboots. */
struct sandbox {
	const char *id;                     /* this and the names are never NULL */
	const char *namespace, *name, *uid; /* a static pod's name ends in "-NODE", like its mirror pod's */
	int64_t attempt;
	bool ready; /* its namespaces exist; this says nothing about its containers */
	msec_t created_at;
	bool is_static;          /* it comes from a file in the manifest directory */
	const char *config_hash; /* of a static pod; its mirror pod has the same */
	msec_t config_seen;      /* when the kubelet first read this version of the pod */
	ARRAY(struct label) labels;
	ARRAY(struct runtime_container) containers; /* the newest first */
};

/* The answer to one question. Zero is "not seen". */
struct sandboxes {
	struct arena arena;
	/* The runtime answered. Only then does an empty list mean that there is no such pod. */
	bool seen;
	msec_t seen_at;             /* just before it was asked */
	ARRAY(struct sandbox) list; /* the newest first */
};

enum image_presence {
	IMAGE_NOT_SEEN,
	IMAGE_ABSENT,
	IMAGE_PRESENT,
};

void sandboxes_clear(struct sandboxes *sandboxes);

/* The label's value, or NULL. */
const char *sandbox_label(const struct sandbox *sandbox, const char *key);
/* The latest run of the named container, or NULL. */
const struct runtime_container *sandbox_container(const struct sandbox *sandbox, const char *name);
/* A container that has not exited, or NULL. One that is only created, or is in an unknown state, counts. */
const struct runtime_container *sandbox_live_container(const struct sandbox *sandbox);

/* "unknown", "created", "running" or "exited". */
const char *runtime_state_name(enum runtime_state state);
