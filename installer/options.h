/* The command line. flags.c describes each flag once; parsing, --help, the manual and completion read that.
 */
#pragma once

#include "guard/job/fetch.h"

enum command_id {
	WAIT = 1 << 0,
	CHECK = 1 << 1,
	INSTALL = 1 << 2,
	PRUNE = 1 << 3,
	STATUS = 1 << 4,
	ROLLBACK = 1 << 5,
	HOLD = 1 << 6,
	HEALTH = 1 << 7,
	REAP = 1 << 8,
	UNGATE = 1 << 9,
	DESCRIBE = 1 << 10, /* the commands that only print what the program is */
};

/* A number or a duration with no default is -1 until it is given. */
struct options {
	const struct command *command;
	struct strings arguments; /* after the command's name */
	bool after_dashes;        /* they followed "--" */
	struct strings given;     /* the long names of the flags that were given */

	bool help, version, dry_run;
	char *kubeconfig, *context, *namespace, *node, *output, *from_file;
	char *resource_dir, *manifest_dir, *manifests_lock_file;
	msec_t timeout;
	int64_t verbosity;

	int64_t revision;
	msec_t settle, min_wait, poll_interval;
	struct strings ignored_pods;
	char *lock_file;

	char *pod, *cert_dir, *manifest, *require_healthy, *rollback, *reason;
	struct object_names revisioned, certs;
	bool allow_downgrade, offline, release;
	msec_t wait_ready, ready_for;
	int64_t to_revision, max_eligible_revision, keep;
	struct strings protected_revisions;

	char *selector;
	bool all_nodes, strict, ignore_finished;
	int64_t min_healthy;
	msec_t progress_deadline, wait;

	struct strings states, exit_codes, conditions, owner_kinds, excluded_owner_kinds, excluded_namespaces,
	        unprotected;
	msec_t older_than, condition_for;
	int64_t min_restarts, max_evictions;
	bool include_init_containers, stuck_installers;

	char *gate;
	bool watch;
};

enum flag_type {
	FLAG_SWITCH,   /* bool */
	FLAG_NUMBER,   /* int64_t, not negative */
	FLAG_INTEGER,  /* int64_t */
	FLAG_DURATION, /* msec_t */
	FLAG_TEXT,     /* char *, as are the next five */
	FLAG_FILE,
	FLAG_DIRECTORY,
	FLAG_NAME, /* of a Kubernetes object */
	FLAG_STATIC_POD,
	FLAG_SELECTOR, /* repeats are ANDed */
};

struct flag {
	const char *name;
	const char *placeholder; /* for the value; with a '|', the values allowed */
	enum flag_type type;
	size_t offset; /* in struct options */
	unsigned commands;
	const char *help;
	const char *fallback; /* the default */
	const char *implied;  /* the value when there is no '='; such a flag never takes the next argument */
	const char *alias;
	char letter;
	bool list;         /* struct strings: repeated or separated by commas */
	bool may_be_empty; /* which means "not given", as in the Go installer */
	bool common;       /* listed apart from the command's own */
};

extern const struct flag flags[];

#define FOREACH_FLAG(flag, command_id)                                                                       \
	for (const struct flag *flag = flags; flag->name; flag++)                                            \
		if (flag->commands & (command_id))

static inline bool flag_has_choices(const struct flag *flag)
{
	return flag->placeholder && strchr(flag->placeholder, '|');
}

static inline bool flag_needs_value(const struct flag *flag)
{
	return flag->type != FLAG_SWITCH && !flag->implied;
}

/* `options` starts as zero, and must be cleared whatever the result. */
int options_parse(int count, char **arguments, struct options *options, struct error *err);
void options_clear(struct options *options);

static inline bool option_given(const struct options *options, const char *name)
{
	return strings_contain(&options->given, name);
}

/* These fail if `flag` is given together with any of the others, or without it. */
int options_exclude(const struct options *options, const char *flag, const char *const *others,
                    struct error *err);
#define OPTIONS_EXCLUDE(options, err, flag, ...)                                                             \
	options_exclude(options, flag, (const char *const[]){__VA_ARGS__, NULL}, err)
int options_depend(const struct options *options, const char *flag, const char *needed, struct error *err);
int options_require(const struct options *options, const char *flag, struct error *err);

int flag_store(const struct flag *flag, const char *value, struct options *options, struct error *err);
void flag_reset(const struct flag *flag, struct options *options);
