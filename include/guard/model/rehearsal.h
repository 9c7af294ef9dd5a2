/* How a rehearsal's pod and file are told from real ones. */
#pragma once

#include "guard/base/text.h"

/* No such namespace is meant to exist. The kubelet runs the pod all the same, but can make no mirror pod. */
#define REHEARSAL_NAMESPACE "installer-guard-rehearsal"
/* The pod's name is this and a random word. Its file has the same name, with ".json". */
#define REHEARSAL_PREFIX "installer-guard-rehearsal-"

/* Whether an entry of the manifest directory is a rehearsal's, and so defines no static pod of the admin's.
 */
static inline bool is_rehearsal_file(const char *name)
{
	return after_prefix(name, REHEARSAL_PREFIX) && has_suffix(name, ".json");
}
