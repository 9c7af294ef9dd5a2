/* Installs a revision: waits, fetches, commits, confirms, and perhaps goes back. */
#pragma once

#include "guard/job/change/install_state.h"

/* The verdict is OK if the revision is live and, if that was asked for, confirmed. */
int install_run(struct install *install, struct session *session, const struct install_request *request,
                struct deadline deadline, struct verdict *verdict, struct error *err);
void install_clear(struct install *install);
