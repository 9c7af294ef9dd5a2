/* `<pod>.removed` among the records, which tells a manifest that we took away from one that is missing. */
#pragma once

#include "guard/model/snapshot.h"
#include "guard/store/store.h"

#define REMOVAL_SUFFIX ".removed"

/* Zero is none. */
struct removal {
	/* The pod has no manifest because we took it out. */
	bool stands;
	/* It is out only until `start`. */
	bool is_stop;
	/* When, on the wall clock, and who asked. Either may be unset. */
	msec_t at;
	char user[64];
};

/* The file's text, for a removal of the pod as the snapshot has it. */
void removal_file_format(const struct snapshot *snapshot, const struct removal *removal, struct buffer *text);
/* A file that cannot be read counts as none. */
struct removal removal_file_read(const struct store *store, const struct snapshot *snapshot);

static inline bool removal_file_stands(const struct store *store, const struct snapshot *snapshot)
{
	return removal_file_read(store, snapshot).stands;
}
