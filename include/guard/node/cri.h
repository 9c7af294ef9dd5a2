/* Turns the runtime's decoded answers into our model. Nothing here does I/O. */
#pragma once

#include "cri.pb-c.h"
#include "guard/model/runtime.h"

/* Both fail if the answer lacks what every runtime gives. What they have added by then is to be thrown away.
 */
int cri_add_sandboxes(const Cri__SandboxList *answer, bool only_static, struct sandboxes *sandboxes,
                      struct error *err);
/* Gives each container to its sandbox, if that is listed. */
int cri_add_containers(const Cri__ContainerList *answer, struct sandboxes *sandboxes, struct error *err);

/* The strings are copied into the arena. */
void cri_set_status(const Cri__ContainerStatus *status, struct arena *arena,
                    struct runtime_container *container);
/* The process in a verbose status, or 0. */
int cri_container_pid(const Cri__ContainerStatusAnswer *answer);
