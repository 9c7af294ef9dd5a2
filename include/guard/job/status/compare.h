/* Compares two revisions of a static pod, or one with the live manifest. It never shows a Secret's content.
 */
#pragma once

#include "guard/job/disk.h"

/* Zero is empty. */
struct comparison {
	/* NO_REVISION is the live manifest. */
	int64_t from, to;
	/* A unified diff, with no newlines. */
	struct strings lines;
};

/* Each side is a revision's number, "previous", "last-good" or "live". Takes no lock. */
int compare_revisions(const struct layout *layout, const char *pod, const char *from_word,
                      const char *to_word, struct comparison *comparison, struct error *err);
void comparison_clear(struct comparison *comparison);
