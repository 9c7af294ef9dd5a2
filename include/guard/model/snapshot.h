/* What the disk says about one static pod. Where our record disagrees with the files, the files are right. */
#pragma once

#include <sys/stat.h>

#include "guard/model/manifest_compare.h"
#include "guard/model/record.h"

struct revisions {
	int64_t *items;
	size_t count;
};

bool revisions_contain(const struct revisions *revisions, int64_t revision);

struct live_manifest {
	bool exists;
	struct buffer text;
	struct stat status;
	struct manifest manifest;            /* zero if it is no Pod, */
	char *problem;                       /* and then why */
	struct version version;              /* its revision may be NO_REVISION */
	const struct activation *activation; /* if we made it live */
	bool stored;                         /* its revision's directory has the same bytes */
};

/* Zero is unread. It must stay in place. */
struct snapshot {
	const char *name;
	char *manifest_name, *record_name;
	struct live_manifest live;
	struct revisions on_disk; /* ascending */
	int64_t last_known_good;  /* by the startup monitor, or NO_REVISION */
	struct record record;
	struct buffer record_text;
};
