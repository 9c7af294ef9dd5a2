/*
 * `kubeadm upgrade` writes each manifest afresh from its own configuration. This tells an admin's changes
 * from what kubeadm writes, and so what an upgrade would drop, or has dropped. It reads nothing but its
 * arguments.
 */
#pragma once

#include "guard/model/settings.h"

/* The manifests that a pod has had, the oldest first. They are borrowed, and all parsed. */
struct lineage {
	const struct manifest **items;
	size_t count;
};

/* Zero is none. */
struct admin_changes {
	/* Each in a few words and with no value, such as "--audit-log-path" or "the mount /var/log/audit". */
	struct strings names;
	/* Those that `set` can make, and the names of the rest. */
	struct settings settings;
	struct strings others;

	/* Patches that make the changes in what kubeadm writes: a JSON patch and a strategic merge. Either
	 * may be empty. */
	struct buffer json_patch, strategic_patch;
	/* No patch can remove a flag by its name, so the second one has the whole command line. */
	bool patches_whole_command;
};

void admin_changes_clear(struct admin_changes *changes);

/*
 * The changes in the newest manifest that an upgrade would drop. `configuration` is kubeadm's
 * ClusterConfiguration. With NULL, changes from before the oldest manifest are missed, and those that the
 * configuration has too are listed all the same.
 */
void upgrade_would_drop(const struct lineage *lineage, const struct value *configuration,
                        struct admin_changes *changes);
/* The changes in the newest manifest that `successor` has undone. The settings restore them there. */
void upgrade_has_dropped(const struct lineage *lineage, const struct manifest *successor,
                         struct admin_changes *changes);
