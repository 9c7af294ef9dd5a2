/*
 * A manifest as library-go's installer writes it: decoded into Go's Pod, and encoded again as one line of
 * JSON. Programs on the node search that text, so we write the same bytes.
 */
#pragma once

#include "guard/model/manifest.h"

/* Our annotation on a manifest whose pod must restart although only its revision's files have changed. */
#define FILES_ANNOTATION "installer-guard/files-sha256"

/*
 * Appends the manifest, with no metadata.uid. `files_digest` is the value for FILES_ANNOTATION, or NULL. A
 * field that is newer than our table is kept, after the others, as the kubelet may know it.
 */
void go_manifest_write(const struct manifest *manifest, const char *files_digest, struct buffer *out);

/*
 * Whether some installer, or the startup monitor, could have made `written` from `source`. The uid and the
 * annotations that they add do not count. False if either is unparsed.
 */
bool go_manifest_is_made_from(const struct manifest *written, const struct manifest *source);
