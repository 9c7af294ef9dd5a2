/* Plans to take a pod's manifest away, so that the node is as it was before the pod came. */
#pragma once

#include "guard/policy/change/plan.h"

/*
 * Fills an empty plan, whose version has no revision and whose PLAN_ACTIVATE has no text. The revisions and
 * the record stay as they are, so a rollback can bring the pod back.
 */
int removal_plan_make(const struct snapshot *snapshot, const struct plan_terms *terms, struct plan *plan,
                      struct error *err);
/* Whether a removal, or a pod's first install, has stopped with side files changed and no manifest live. */
bool removal_plan_is_due(const struct snapshot *snapshot);
