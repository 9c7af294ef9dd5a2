/* What describes a command. Each file in commands/ defines one, and commands/table.c lists them. */
#pragma once

#include "cli/flag.h"

struct invocation;

/* What a command takes besides flags. The kind also decides what a shell offers. */
enum argument_kind {
	ARGUMENT_NONE,
	ARGUMENT_FILE,
	/* The first is a static pod's name or its manifest's path: see invocation_pod(). */
	ARGUMENT_POD,
	/* The name of one of our commands. */
	ARGUMENT_COMMAND,
	/* One of the words that `usage` separates by '|'. */
	ARGUMENT_CHOICE,
	/* A program and its arguments, which must follow "--". */
	ARGUMENT_PROGRAM,
};

#define ANY_NUMBER SIZE_MAX

struct positional {
	enum argument_kind kind;
	/* As help shows them, such as "FILE..." or "POD [FROM [TO]]". */
	const char *usage;
	size_t least, most;
};

struct example {
	const char *purpose;
	const char *command;
};

struct command {
	const char *name;
	const char *alias;
	const char *summary;
	const char *description;
	/* Ends with {0}. */
	const struct example *examples;

	struct positional arguments;
	/* The command's own flags, and the size of the struct that they are stored in. May be NULL and 0. */
	const struct flag *flags;
	size_t options_size;
	/* It takes --dry-run, which is stored with the common options. */
	bool has_dry_run;
	/* It reads the manifest directory, so the kubelet is asked where that is. */
	bool uses_manifests;
	/* It only describes the program, so of the common flags it takes just --help and --version. */
	bool describes_program;

	/*
	 * Returns 0 once it has an answer, which is `invocation->verdict`, or -1 with the error. A positive
	 * result is an exit code to pass on without comment, such as that of a program that it ran.
	 */
	int (*run)(struct invocation *invocation, struct error *err);
};

/* In the order of --help. Ends with NULL. */
extern const struct command *const commands[];

/* A run of that list, which --help shows under a heading. */
struct command_group {
	const struct command *first;
	const char *heading;
};

/* Ends with {0}. */
extern const struct command_group command_groups[];

#define FOREACH_COMMAND(command)                                                                             \
	for (const struct command *const *next_ = commands, *command; (command = *next_); next_++)

/* Finds a command by its name or alias. Otherwise returns NULL, and the error suggests a similar name. */
const struct command *command_find(const char *name, struct error *err);

/* Where a flag's value is stored, and under which heading help lists it. */
enum flag_scope {
	SCOPE_OWN,     /* in the command's options; listed under the command */
	SCOPE_DRY_RUN, /* in the common options; listed under the command */
	SCOPE_COMMON,  /* in the common options; listed as a common flag */
};

struct offered_flag {
	const struct flag *flag;
	enum flag_scope scope;
	/* Unlike the flag's own offset, this counts from the start of the outermost struct. */
	size_t offset;
};

struct offered_flags {
	struct offered_flag *items;
	size_t count;
};

/* Every flag that a command takes, with groups expanded. NULL gives those that need no command. */
struct offered_flags command_flags(const struct command *command);
void offered_flags_clear(struct offered_flags *flags);
