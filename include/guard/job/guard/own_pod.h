/* The installer pod that we run in. An operator deletes it to call the install off, and we must then stop. */
#pragma once

#include "guard/job/session.h"
#include "guard/observe/pod_watch.h"

struct own_pod {
	/* From POD_NAME, or NULL. */
	const char *name;
	bool deleted;
};

/* Our pod among the installer pods, or NULL. */
const struct pod *own_pod_find(const struct own_pod *own, const struct session *session,
                               const struct pod_set *pods);
/* Takes in a change to any installer pod. */
void own_pod_note_change(struct own_pod *own, const struct pod *before, const struct pod *after);
/* Fails if our pod has been deleted, or is on another node than we think. */
int own_pod_check(struct own_pod *own, struct session *session, const struct pod_watch *installers,
                  struct deadline deadline, struct error *err);
