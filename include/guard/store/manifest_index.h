/* Which pod each file in the manifest directory defines. Reading it once keeps a look at every pod linear. */
#pragma once

#include "guard/model/manifest.h"
#include "guard/store/store.h"

struct indexed_manifest {
	const char *file; /* its name in the directory */
	const char *path;
	const char *namespace;
	const char *name;
};

/* Zero is empty. */
struct manifest_index {
	struct arena arena;
	ARRAY(struct indexed_manifest) files; /* by the pod that they define, then by file */
};

/* Reads the directory as the kubelet does: all but dot-files, and a file that it drops defines nothing. */
int manifest_index_read(const struct store *store, struct manifest_index *index, struct error *err);
void manifest_index_clear(struct manifest_index *index);

/* Appends the paths of the files, other than `own_file`, that define the same pod as `manifest`. */
void manifest_index_duplicates(const struct manifest_index *index, const char *own_file,
                               const struct manifest *manifest, struct strings *paths);
