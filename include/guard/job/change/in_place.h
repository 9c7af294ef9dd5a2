/*
 * A restart that leaves the manifest alone: the runtime stops the pod's containers, and the kubelet starts
 * them again. With no new pod there is no mirror pod to replace, so the kubelet does not wait for the API
 * server.
 */
#pragma once

#include "guard/job/disk.h"

/* Refuses, with FAILURE_INPUT, unless the kubelet is sure to start the live pod's containers again. */
int in_place_check(struct session *session, const struct disk *disk, struct error *err);

/*
 * Stops the containers, and waits until the kubelet has made each anew. The verdict is unconfirmed if it has
 * not within `patience`. Whether they then work is for a trial to say.
 */
int in_place_restart(struct session *session, const struct manifest *manifest, msec_t patience,
                     struct verdict *verdict, struct error *err);
