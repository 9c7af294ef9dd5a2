/* The node's directories, and the lock that every writer takes. Nothing in store/ waits or uses the network.
 */
#pragma once

#include "guard/model/layout.h"
#include "guard/model/verdict.h"
#include "guard/store/dir.h"

/* Dot-named, so that the Go pruner does not look in it. */
#define RECORDS_DIR ".installer-guard"

/* Zero is closed. */
struct store {
	const struct layout *layout;
	struct dir resources, manifests, records;
	ARRAY(int) lock_fds;
};

/* For reading, with no lock. Creates nothing. */
int store_open(const struct layout *layout, struct store *store, struct error *err);
/* Takes all the locks or, failing with FAILURE_BLOCKED, none. Creates the resource directory. */
int store_lock(const struct layout *layout, struct store *locked, struct error *err);
/* Fails with FAILURE_BLOCKED if store_lock() would. Creates nothing. */
int store_probe_locks(const struct layout *layout, struct error *err);
/*
 * Takes all the locks and opens the store, or takes none and makes `busy` VERDICT_BLOCKED. Creates the
 * resource directory.
 */
int store_take_locks(const struct layout *layout, struct store *store, struct verdict *busy,
                     struct error *err);
/* Says whether store_take_locks() would be blocked just now. Creates nothing. */
int store_look_at_locks(const struct layout *layout, struct verdict *busy, struct error *err);
/* Creates the directory of records, if need be. */
int store_need_records(struct store *store, struct error *err);
void store_close(struct store *store);

/* Replaces one file among the records, atomically. The caller syncs the directory. */
int store_replace_record(struct store *store, const char *name, const struct buffer *content,
                         struct error *err);
