/*
 * Why a revision failed its trial, as `<pod>.<revision>.failure` among the records. The kubelet deletes a
 * container's log within a minute of a rollback, so this is the only copy of its last lines.
 */
#pragma once

#include "guard/model/record.h"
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
