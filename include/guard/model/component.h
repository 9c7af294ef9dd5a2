/*
 * Which program a manifest runs, with its flags and with the host paths behind its mounts. Nothing else
 * decides whether a pod is etcd, or is part of the control plane.
 */
#pragma once

#include "guard/model/manifest.h"

/* In the order in which a control plane comes up. */
enum program {
	PROGRAM_OTHER,
	PROGRAM_ETCD,
	PROGRAM_API_SERVER,
	PROGRAM_CONTROLLER_MANAGER,
	PROGRAM_SCHEDULER,
};

struct program_info {
	/* The name of the executable, and of kubeadm's pod. NULL for PROGRAM_OTHER. */
	const char *name;
	/* Where kubeadm's ClusterConfiguration has its settings. */
	const char *kubeadm_section;
	/* The port on which it serves its clients, unless a flag says otherwise. */
	int default_port;
	/* The program that must work before this one can, or PROGRAM_OTHER. */
	enum program needs;
};

const struct program_info *program_info(enum program program);
/* The program whose executable has this name or path. Accepts NULL. */
enum program program_of_executable(const char *path);
/* The same for the name of a pod or a static pod, as kubeadm, kOps and OpenShift choose it. */
enum program program_of_name(const char *name);
/* Whether `program` cannot work without `other`, directly or through a third. */
bool program_needs(enum program program, enum program other);

/* How a container starts its program. */
enum launch {
	/* The manifest does not show it, as behind a shell, or if the image decides. No flag is known. */
	LAUNCH_HIDDEN,
	LAUNCH_DIRECT,
	/* Through a wrapper that passes the flags on, such as the go-runner of kOps. */
	LAUNCH_WRAPPED,
};

struct component_flag {
	/* Without dashes. */
	const char *name;
	/* "true" if the flag stands alone. */
	const char *value;
	/* The word of `command` or `args` that has the name, and the next one if that has the value. */
	const struct value *word, *value_word;
};

struct component_mount {
	/* Neither path ends in a slash, unless it is the root. */
	const char *path;
	/* With the mount's subPath. NULL if the volume is no hostPath, or if a variable decides the path. */
	const char *host_path;
	/* The hostPath's type, or NULL. */
	const char *host_path_type;
	bool read_only;
	/* The entries of volumeMounts and of volumes. The second may be NULL. */
	const struct value *mount, *volume;
};

/* It borrows from the manifest. Zero is a component of which nothing is known. */
struct component {
	struct arena arena;
	enum program program;
	enum launch launch;
	/* The container that runs the program, or else the first. These two may be NULL. */
	const struct value *container;
	const char *image;
	bool host_network;
	/* In the order of the command line. */
	ARRAY(struct component_flag) flags;
	ARRAY(struct component_mount) mounts;
};

/* Never fails. The manifest may be unparsed. */
struct component component_of(const struct manifest *manifest);
void component_clear(struct component *component);
/*
 * For a container with `args` and no `command`: takes the image's entrypoint for the program, and reads the
 * flags. That is a guess, on which no check may rest. Returns false for any other container.
 */
bool component_read_arguments(struct component *component);
/* For a caller that needs only this. */
enum program program_of(const struct manifest *manifest);

/* The value of a flag, or NULL. The last of a repeated flag counts. etcd also reads ETCD_* variables. */
const char *component_flag(const struct component *component, const char *name);
/* Appends the items of a flag whose value is a list. As in the programs, Kubernetes' add up if repeated. */
void component_flag_items(const struct component *component, const char *name, struct strings *items);
/* How every key that kube-apiserver stores starts: its --etcd-prefix, with one slash at each end. The caller
 * frees it. */
char *component_storage_root(const struct component *api_server);

/* The innermost mount that holds a path of the container, or NULL. */
const struct component_mount *component_mount_of(const struct component *component, const char *path);
/* Where a path of the container is on the host, or NULL. `path` may be NULL. The caller frees it. */
char *component_host_path(const struct component *component, const char *path);

/* A release of a program, as its image's tag gives it. Zero is unknown. */
struct release {
	int64_t major, minor;
};

/* Zero for PROGRAM_OTHER, and for an image whose tag does not start with a version. */
struct release component_release(const struct component *component);
/* The same for a caller that has only the manifest. */
struct release release_of(const struct manifest *manifest);
/* Whether both are known, and `release` is of an earlier minor version than `other`. */
bool release_is_before(struct release release, struct release other);
