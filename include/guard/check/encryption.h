/*
 * A manifest with its files is usable only if it can read what etcd holds. This applies that rule to a change
 * of kube-apiserver and to its rollback. Every function that asks etcd fails only on a stop signal.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/check.h"

#define CHECK_ENCRYPTION "encryption"

/* From the live manifest to another. The pointers are borrowed. */
struct encryption_step {
	const struct manifest *live, *next;
	/* The side files that change with it, by their paths on the host. It may be NULL. */
	const struct bundle_files *files;
	/* The live server works, and its file of keys has changed since it started. */
	bool live_has_other_keys;
	/* How long etcd may be read. With none it is not asked. */
	msec_t patience;
};

/* Whether the next server may write what the live one cannot read. This does not ask etcd. */
bool encryption_is_touched(const struct encryption_step *step);

/* Appends an answer if the configuration changes. Only data that the live server can read makes it fail. */
int encryption_check_change(const struct encryption_step *step, struct checks *checks, struct error *err);

/* What a rollback would do to the data. Zero is a safe one that leaves any keys as they are. */
struct rollback_safety {
	/* Why the rollback must not be made, as a clause, and what to do instead. Both are empty if it is
	 * safe. */
	char harm[600];
	char advice[600];
	/* It is no worse than to stay, but the target cannot read all that etcd holds. Usually empty. */
	char warning[600];
	/* The EncryptionConfiguration goes back with the other side files. */
	bool keys_go_back;
	/* The two servers do not have the same keys. */
	bool keys_differ;
	/* The target can read data that the live server cannot. */
	bool recovers_data;
};

/* Whether the live server has written anything. This decides if etcd cannot be asked. */
enum service_record {
	MAY_HAVE_SERVED,
	HAS_NEVER_SERVED,
	HAS_SERVED,
};

int encryption_judge_rollback(const struct encryption_step *step, enum service_record record,
                              struct rollback_safety *safety, struct error *err);
