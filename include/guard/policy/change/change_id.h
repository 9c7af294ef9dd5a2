/* Names a change so that other nodes, whose manifests have other addresses, know it for their own. */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/turn_lease.h"

/* The change from one plain manifest to another on this node. `before` may be unparsed, and `side_files`
 * NULL. */
struct change_id change_id_of_edit(const struct manifest *before, const struct manifest *after,
                                   const struct bundle_files *side_files, const char *node);
/* An operator's revision is the same change everywhere, whatever each node had before. */
struct change_id change_id_of_revision(int64_t revision);
