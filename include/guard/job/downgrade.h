/* Finds the release below which a manifest would be a downgrade. policy/history.h has the rule. */
#pragma once

#include "guard/job/session.h"
#include "guard/policy/history.h"

/*
 * The release that has run, or zero. If the disk leaves that in doubt, it gives the container runtime a
 * moment to answer, and opens it if need be. It never fails, so that nothing here can hold up a rollback.
 */
struct release downgrade_floor(struct session *session, const struct snapshot *snapshot);
