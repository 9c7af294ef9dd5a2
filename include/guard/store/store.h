/* The node's directories, and the locks that every writer takes. Nothing in store/ waits or uses the network.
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
	/* See store_keep_listing(). */
	bool has_listing;
	struct strings resource_names;
};

/* For reading, with no lock. Creates nothing. */
int store_open(const struct layout *layout, struct store *store, struct error *err);
/*
 * Lists the resource directory once, and answers from that list from now on. It is for a caller that asks
 * about every pod and changes nothing.
 */
int store_keep_listing(struct store *store, struct error *err);
/*
 * Takes all the locks and opens the store, or takes none and makes `busy` VERDICT_BLOCKED. Creates the
 * resource directory.
 */
int store_take_locks(const struct layout *layout, struct store *store, struct verdict *busy,
                     struct error *err);
/* Says whether store_take_locks() would be blocked just now. Creates nothing. */
int store_look_at_locks(const struct layout *layout, struct verdict *busy, struct error *err);
void store_close(struct store *store);

/* Appends the names in the resource directory that start with `prefix`, in order. */
int store_list_resources(const struct store *store, const char *prefix, struct strings *names,
                         struct error *err);

/* The name that the pod's live manifest has or, if there is none, would get. The caller frees it. */
char *store_live_name(const struct store *store, const char *pod);
/* In doubt it has one. */
bool store_has_live_manifest(const struct store *store, const char *pod);

/* The rest is for use under the locks. */

/* Creates the directory of records, if need be. */
int store_need_records(struct store *store, struct error *err);
/*
 * Finds out, by trying, whether a few files of `size` bytes can be written among the records. After a
 * failure, it tells a file system that is full, over its quota or read-only from any other cause.
 */
bool store_has_room(struct store *store, size_t size);
