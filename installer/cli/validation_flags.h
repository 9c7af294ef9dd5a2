/* The flags of the commands that judge a manifest. They are used like the groups of cli/shared_flags.h. */
#pragma once

#include "cli/invocation.h"
#include "guard/job/change/validate.h"

struct validation_options {
	char *kubelet_version;
	bool skip;
};

extern const struct flag validation_flags[];
/* Only --kubelet-version. It is stored in a `struct validation_options` too. */
extern const struct flag kubelet_version_flags[];

/* Checks the options, and adds the report and the node's name. */
int validation_from(struct invocation *invocation, const struct validation_options *options,
                    struct validation *validation, struct error *err);
