/* The phases of an install that have files of their own. install.c runs them in order. */
#pragma once

#include "guard/job/change/install.h"

/*
 * Reads the disk, looks at the pod, and sets `before` and `change`. The verdict is superseded if the manifest
 * that the new one was made from is no longer live. It fails for a change that the disk alone rules out.
 */
int install_decide(struct install *install, struct deadline deadline, struct verdict *verdict,
                   struct error *err);

/* Gives an operator's manifests the bytes that they get on this disk, which say whether the pod restarts. */
int install_choose_texts(struct install *install, struct disk *disk, struct error *err);

/* Adds the facts about etcd's data to the others. It fails only on a signal. */
int install_look_at_data(const struct install *install, struct change_facts *facts, struct error *err);
/* Fails with FAILURE_INPUT for a change that could not read etcd's data, or would remove its members. */
int install_check_data(struct install *install, struct error *err);
/* Saves one if etcd's image or data directory changes. It warns if it cannot, and fails only on a signal. */
int install_save_snapshot(const struct install *install, struct deadline deadline, struct error *err);

/* Refuses a handover that is not safe, or suggests one that was not asked for. */
int install_check_handover(struct install *install, struct error *err);
/* If a handover was asked for, makes sure that the stand-in serves. `waited` says that it had to be started.
 */
int install_stand_in(struct install *install, bool *waited, struct error *err);
/* Ends the handover, however the phases ended. If it stays open, an OK verdict becomes unconfirmed. */
int install_hand_back(struct install *install, bool has_failed, struct verdict *verdict, struct error *err);

/*
 * Takes the locks, stores the trial, and makes the bundle live. If a lock, a hold or another installer is in
 * the way, or the disk is no longer as it was decided on, the verdict is blocked and nothing has changed. A
 * dry run is never blocked.
 */
int install_commit(struct install *install, struct verdict *verdict, struct error *err);

/* Posts the Event with which the Go installer ends. `failure` is NULL unless the install ended in an error.
 */
void install_post_event(const struct install *install, struct deadline deadline,
                        const struct verdict *verdict, const struct error *failure);
