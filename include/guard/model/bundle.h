/* Everything that one revision puts on disk, ready to write. Zero is an empty bundle. */
#pragma once

#include <sys/types.h>

#include "guard/model/manifest.h"

#define PLAIN_FILE_MODE 0600
#define DIRECTORY_MODE 0755

struct bundle_file {
	char *name;
	struct buffer content;
	mode_t mode;
	/* It comes from a ConfigMap's binaryData. */
	bool is_binary_data;
};

struct bundle_files {
	struct bundle_file *items;
	size_t count;
};

/* A ConfigMap or a Secret: one directory. */
struct bundle_object {
	const char *group; /* "configmaps" or "secrets" */
	const char *name;  /* borrowed */
	bool absent;
	struct bundle_files files;
};

struct bundle_objects {
	struct bundle_object *items;
	size_t count;
};

struct bundle {
	struct bundle_objects objects, certs;
	struct bundle_files secondary_manifests;
	struct buffer main_text;
	struct manifest main;
	/* The operator's own manifest, once policy/change/rerun.h has made `main` from it. */
	struct manifest published;
	/* The manifest differs from the live one only to restart its pod: see policy/change/rerun.h. */
	bool restarts_for_files;
};

struct substitutions {
	int64_t revision;
	const char *node;
};

/* Fills the object's files from a ConfigMap or a Secret. */
int bundle_object_read(struct bundle_object *object, const struct value *source,
                       const struct substitutions *with, struct error *err);
/* Takes the manifests out of the static pod's own ConfigMap. */
int bundle_read_manifests(struct bundle *bundle, const char *pod, const struct bundle_files *configmap,
                          struct error *err);
/* Takes the bytes of a plain manifest as they are. Like the above, it asks only for a Pod with containers. */
int bundle_read_plain(struct bundle *bundle, struct buffer *text, struct error *err);

const struct bundle_file *bundle_files_find(const struct bundle_files *files, const char *name);
void bundle_files_clear(struct bundle_files *files);
void bundle_objects_clear(struct bundle_objects *objects);
void bundle_clear(struct bundle *bundle);
