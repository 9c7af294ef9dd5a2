/*
 * Why a revision failed its trial, as `<pod>.<revision>.failure` among the records. The kubelet deletes a
 * container's log within a minute of a rollback, so this is the only copy of its last lines.
 */
#pragma once

#include "guard/model/snapshot.h"
#include "guard/store/store.h"

struct trial_failure {
	struct version version;
	/* The wall clock. */
	msec_t at;
	bool rolled_back;
	const char *reason;
	/* The failed container's last lines. There may be none. */
	const struct strings *log;
};

/* Under the store's lock: writes the file, which only root may read. `*path` is the caller's to free. */
int failure_file_write(struct store *store, const char *pod, const struct trial_failure *failure, char **path,
                       struct error *err);

/* A failure that was read back. Zero is none. It may be copied, so `failure.log` is NULL: use `log`. */
struct stored_failure {
	struct arena arena;
	struct trial_failure failure;
	struct strings log;
};

/* With no file, `stored` stays zero. Refuses a format version that this release does not know. */
int failure_file_read(const struct store *store, const char *pod, int64_t revision,
                      struct stored_failure *stored, struct error *err);
void stored_failure_clear(struct stored_failure *stored);

/* Under the store's lock: removes the pod's files, except those of the revisions that are `kept`. */
int failure_files_prune(const struct store *store, const char *pod, const struct revisions *kept,
                        struct strings *warnings, struct error *err);
