/* What `kubeadm upgrade` would drop from this node's static pods, or has dropped. check/upgrade.h judges. */
#pragma once

#include "guard/check/upgrade.h"
#include "guard/job/disk.h"

/* Reads the ClusterConfiguration from the ConfigMap kubeadm-config. The session must have a client. */
int kubeadm_read_configuration(struct session *session, struct deadline deadline,
                               struct document *configuration, struct error *err);

/* Both of these read only the disk, pass over a revision that cannot be read, and find nothing in a pod that
 * is not kubeadm's. */

/* The changes that the next upgrade would drop. `configuration` may be NULL: see upgrade_would_drop(). */
void kubeadm_find_at_risk(const struct store *store, const struct snapshot *snapshot,
                          const struct value *configuration, struct admin_changes *changes);
/* The changes of the last revision that the live manifest lacks, if someone else has written that. */
void kubeadm_find_lost(const struct store *store, const struct snapshot *snapshot,
                       struct admin_changes *lost);

/* The `set` command that restores the lost settings, or NULL if there are none. The caller frees it. */
char *kubeadm_restore_command(const struct layout *layout, const char *pod, const struct admin_changes *lost);
/* Once `next` is live as a revision, `status` no longer tells what was lost. So this warns of what it still
 * lacks. */
void kubeadm_warn_of_lost(struct session *session, const struct disk *disk, const struct manifest *next);
