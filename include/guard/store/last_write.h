/* When the live manifest and each revision's directory were last written to: signs of an installer at work.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/store/store.h"

struct last_write {
	char *path;
	ino_t inode;
	msec_t changed_at;
};

/* Zero is empty. */
struct last_writes {
	struct last_write *items;
	size_t count;
};

/* Appends the live manifest's, even if there is none, and then those of the revisions. Needs no lock. */
int inspect_last_writes(const struct store *store, const char *pod, int64_t except_revision,
                        struct last_writes *last_writes, struct error *err);
/* Whether the list has this very write: the same path, inode and time. */
bool last_writes_contain(const struct last_writes *last_writes, const struct last_write *last_write);
void last_writes_clear(struct last_writes *last_writes);
