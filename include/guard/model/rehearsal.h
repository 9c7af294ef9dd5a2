/* How a rehearsal's pods and files are told from real ones, and what such a pod is given. */
#pragma once

#include "guard/base/text.h"

/* No such namespace is meant to exist. The kubelet runs the pod all the same, but can make no mirror pod. */
#define REHEARSAL_NAMESPACE "installer-guard-rehearsal"
/* The pod's name is this and a random word. Its file has the same name, with ".json". */
#define REHEARSAL_PREFIX "installer-guard-rehearsal-"

/* The check whose answer is whether the program has started. */
#define CHECK_REHEARSAL "rehearsal"

/* All that a rehearsal adds to a container is under this directory. */
#define REHEARSAL_ROOT "/.rehearsal"
/* The only place where the program can write. It is in memory, and the kubelet frees it with the pod. */
#define REHEARSAL_MEMORY REHEARSAL_ROOT "/memory"
/* Files that we provide. The two below are the only credentials that the throw-away etcd knows. */
#define REHEARSAL_FILES REHEARSAL_ROOT "/files"
#define REHEARSAL_CERTIFICATE "etcd.crt"
#define REHEARSAL_KEY "etcd.key"

/* Nothing can listen on port 0, so a connection to this is always refused. */
#define REHEARSAL_NOWHERE "127.0.0.1:0"

/* A read-only mount of a file or directory that exists. */
struct rehearsal_mount {
	const char *path;
	/* NULL for an empty directory in memory, which can be written. */
	const char *host_path;
	bool is_directory;
};

struct rehearsal_mounts {
	struct rehearsal_mount *items;
	size_t count;
};

/* Whether an entry of the manifest directory is a rehearsal's, and so is no static pod of the admin's. */
static inline bool is_rehearsal_file(const char *name)
{
	return after_prefix(name, REHEARSAL_PREFIX) && has_suffix(name, ".json");
}
