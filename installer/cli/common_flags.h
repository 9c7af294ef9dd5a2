/* The flags that every job accepts, so that one set of them serves a script that runs several commands. */
#pragma once

#include "cli/flag.h"
#include "guard/base/clock.h"

struct common_options {
	char *kubeconfig;
	char *context;
	char *namespace;
	char *node;
	char *runtime_endpoint;
	char *resource_dir;
	char *manifest_dir;
	msec_t timeout;
	msec_t poll_interval;
	char *output;
	int64_t verbosity;
	bool dry_run;
	bool help;
	bool version;
};

/* All three tables are stored in a `struct common_options`. The first includes the second. */
extern const struct flag common_flags[];
extern const struct flag help_flags[];
extern const struct flag dry_run_flags[];
