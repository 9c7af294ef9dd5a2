/* Compares the images of two manifests. Another image is the sign of an upgrade, which must not be undone
 * idly. */
#pragma once

#include "guard/model/manifest.h"

/*
 * Whether a container that both manifests have differs in its image. If so, and `out` is not NULL, it appends
 * the first such change, as "OLD to NEW". False if either manifest is unparsed.
 */
bool manifest_image_change(const struct manifest *from, const struct manifest *to, struct buffer *out);
