/* What the disk says about one static pod. Where our record disagrees with the files, the files are right. */
#pragma once

#include <sys/stat.h>

#include "guard/model/manifest_compare.h"
#include "guard/model/record.h"
#include "guard/model/side_files.h"

struct revisions {
	int64_t *items;
	size_t count;
};

bool revisions_contain(const struct revisions *revisions, int64_t revision);
void revisions_clear(struct revisions *revisions);

struct live_manifest {
	bool exists;
	struct buffer text;
	struct stat status;
	/* Zero if the text is no Pod, and then `problem` says why. */
	struct manifest manifest;
	char *problem;
	/* Its revision may be NO_REVISION. */
	struct version version;
	/* Points into the record, if we made these bytes live. */
	const struct activation *activation;
	/* Whether its revision's directory has the same bytes, and when they were written there. */
	bool stored;
	msec_t stored_at;
};

/* What a revision's directory holds. To learn it costs a read of every file, so it is done on demand. */
struct examined_revision {
	/* The digest is unset if the directory has no manifest. */
	struct version version;
	struct buffer text;
	/* Zero if the text is no Pod. */
	struct manifest manifest;
	struct checksums files;
	/* The file that makes it unfit to go live, and why. NULL if it is fit. */
	char *damage;
	/* The damage is an error in reading, which may pass. */
	bool unreadable;
	/* Why we expect the kubelet to drop its manifest, or NULL. */
	char *why_dropped;
	/* It failed its trial, and we went back from it. Known only for those that a rollback would pass. */
	bool was_undone;
};

void examined_revision_clear(struct examined_revision *examined);

/* Zero is unread. It must stay in place. */
struct snapshot {
	const char *name;
	/* The manifest's name in a revision's directory, and in the manifest directory. */
	char *manifest_name;
	char *live_name;
	struct live_manifest live;
	/* The revisions that have a directory, in ascending order. */
	struct revisions on_disk;
	/* Some of those, and always the ones that a rollback leads to or passes over. */
	ARRAY(struct examined_revision *) examined;
	/* The startup monitor's choice, or NO_REVISION. */
	int64_t last_known_good;
	/* The revisions that it has fallen back from, but for one that the live manifest still tells of. */
	struct revisions failed;
	/* Their file is damaged or a later release's, and is left as it is. */
	bool failed_is_unreadable;
	struct record record;
	/* These two are read only for a commit. */
	struct side_files side_files;
	struct host_files host_files;
};

/* NULL if the revision has not been examined. */
const struct examined_revision *snapshot_find_examined(const struct snapshot *snapshot, int64_t revision);
void snapshot_clear(struct snapshot *snapshot);

/* The name of a revision's directory. The caller frees it. */
char *revision_dir_name(const char *pod, int64_t revision);
/* The revision that a directory of this name would hold, or NO_REVISION. */
int64_t revision_of_dir(const char *pod, const char *name);
/* What the startup monitor calls the pod: kube-apiserver for kube-apiserver-pod. The caller frees it. */
char *operand_name(const char *pod);
