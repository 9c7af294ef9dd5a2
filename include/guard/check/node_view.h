/* The node's files as a container would find them, once the side files of a change are in place. */
#pragma once

#include <sys/stat.h>

#include "guard/model/bundle.h"
#include "guard/model/component.h"

/* The pointers are borrowed, and each may be NULL. */
struct node_view {
	/* The time on the wall clock, for the dates of certificates. */
	msec_t now;
	/* Where the other static pods are. kubeadm keeps its kubeconfigs in the directory above. */
	const char *manifest_dir;
	/* The pod's live manifest, which may be the one that is checked, or unparsed. */
	const struct manifest *live;
	/* The live pod is known to run, or known to be down. In doubt it is neither. */
	bool live_runs, live_is_down;
	/* The root directory of the live pod's container, which shows what its image holds. */
	const char *live_root;
	/* These count as present, with their new content. Their names are paths on the host. */
	const struct bundle_files *side_files;
	/* If set, a file that has changed or gone after this time is FILE_UNKNOWN. */
	msec_t ignores_changes_after;
};

enum file_presence {
	/* We may not look, or something else may put it there, such as an init container. */
	FILE_UNKNOWN,
	FILE_PRESENT,
	/* Its place on the host is empty. */
	FILE_MISSING,
	/* No mount brings it in, and the image does not have it. */
	FILE_UNMOUNTED,
	/* No mount brings it in, and we cannot look into the image. */
	FILE_PERHAPS_IN_IMAGE,
};

struct node_file {
	enum file_presence presence;
	/* The path in the container, once links are followed. */
	char *path;
	/* NULL unless a hostPath brings it in. */
	char *host_path;
	/* For FILE_PRESENT: the S_IFMT bits, and when it last changed, which is 0 for a side file. */
	mode_t type;
	msec_t changed_at;
	const struct bundle_file *side_file;
};

/*
 * Finds `path` as the component's container would. With no component it is a path on the host. With no node,
 * a path is FILE_UNMOUNTED or FILE_UNKNOWN.
 */
struct node_file node_file_find(const struct node_view *node, const struct component *component,
                                const char *path);
void node_file_clear(struct node_file *file);

/* Reads a regular file of at most LIMIT_CREDENTIAL. A failure is no proof that the program would fail. */
int node_file_read(const struct node_file *file, struct buffer *content, struct error *err);
/* Finds, reads and parses a file of YAML or JSON. Returns whether all of that worked. */
bool node_file_parse(const struct node_view *node, const struct component *component, const char *path,
                     struct document *document);
