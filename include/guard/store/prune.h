#pragma once

#include "guard/store/snapshot.h"

struct pruned_revision {
	int64_t revision;
	const char *kept_because; /* NULL if it goes */
};

struct pruning {
	struct pruned_revision *items;
	size_t count;
};

void pruning_clear(struct pruning *pruning);

/* Each directory leaves by one rename before anything in it is deleted, so none is ever there in part. */
int prune_revisions(struct store *store, struct snapshot *pod, const struct retention *retention,
                    bool dry_run, struct pruning *pruning, struct error *err);
