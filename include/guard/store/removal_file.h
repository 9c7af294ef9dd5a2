/* `<pod>.removed` among the records, which tells a manifest that we took away from one that is missing. */
#pragma once

#include "guard/model/snapshot.h"
#include "guard/store/store.h"

#define REMOVAL_SUFFIX ".removed"

/* The file's text, for a removal of the pod as the snapshot has it. */
void removal_file_format(const struct snapshot *snapshot, struct buffer *text);
/* Whether the pod has no manifest because we removed it. A file that cannot be read counts as none. */
bool removal_file_stands(const struct store *store, const struct snapshot *snapshot);
