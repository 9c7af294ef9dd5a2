/* What the disk says about one static pod. Where our record disagrees with the files, the files are right. */
#pragma once

#include "guard/model/manifest.h"
#include "guard/policy/retention.h"
#include "guard/store/record.h"
#include "guard/store/store.h"

#define RECORD_SUFFIX ".record"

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
struct static_pod {
	const char *name;
	char *manifest_name, *record_name;
	struct live_manifest live;
	struct revisions on_disk; /* ascending */
	int64_t last_known_good;  /* by the startup monitor, or NO_REVISION */
	struct record record;
	struct buffer record_text;
};

int static_pod_read(const struct store *store, const char *name, struct static_pod *pod, struct error *err);
void static_pod_clear(struct static_pod *pod);

/* The number that an operator would compare: the manifest's label, or else ours. May be NO_REVISION. */
int64_t static_pod_cluster_revision(const struct static_pod *pod);
/* Whether the live manifest is neither one that we made live nor any revision's. */
bool static_pod_is_edited(const struct static_pod *pod);
bool static_pod_is_confirmed(const struct static_pod *pod);
/* How to know the live manifest's mirror pod. */
struct arrival static_pod_arrival(const struct static_pod *pod);
/* One step back from the live manifest. Its revision may be NO_REVISION, and its digest unset. */
struct version static_pod_previous(const struct static_pod *pod);
/* The same, except that an interrupted rollback is only finished. */
struct version static_pod_rollback_target(const struct static_pod *pod);

/* Drops the entries whose directories are gone, but for `kept`. Returns whether there were any. */
bool static_pod_forget_removed(struct static_pod *pod, int64_t kept);
/* Under the lock: writes the record if it has changed. The caller syncs the directory of records. */
int static_pod_save(struct store *store, struct static_pod *pod, struct error *err);
/* Formats the record into `record_text`, and returns whether that changed it. */
bool static_pod_update_record_text(struct static_pod *pod);

char *revision_dir_name(const char *pod, int64_t revision);
/* The revision that a directory of this name would hold, or NO_REVISION. */
int64_t revision_of_dir(const char *pod, const char *name);
int revision_open(const struct store *store, const char *pod, int64_t revision, struct dir *dir,
                  struct error *err);
/* A revision's copy of the main manifest: 1, or 0 if there is none. */
int revision_read_manifest(const struct store *store, const struct static_pod *pod, int64_t revision,
                           struct buffer *text, struct error *err);
