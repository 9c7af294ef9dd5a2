/* One run of the program: what was typed, what the environment adds, and what the command concludes. */
#pragma once

#include "cli/command.h"
#include "cli/common_flags.h"
#include "guard/codec/json_write.h"
#include "guard/job/session.h"
#include "guard/model/layout.h"
#include "guard/model/verdict.h"

/* The JSON document that is being gathered. See cli/output.h. */
struct result {
	bool begun;
	bool has_state;
	enum state success;
	struct json_writer members;
};

struct invocation {
	/* What was typed. */
	const struct command *command;
	void *options; /* the command's own struct */
	struct common_options common;
	struct strings arguments; /* the words that are not flags */
	bool after_dashes;        /* "--" was among them */
	struct strings given;     /* the long names of the flags that were given */
	bool json;                /* a JSON document is wanted, and has not been printed yet */

	/* What a job works with. */
	struct report report;
	struct session session;
	struct layout layout;
	char *host_name;
	/* The node's name as a stored trial has it, for the last line of the report. */
	char *trial_node;
	char *origin;
	/* From --timeout. */
	struct deadline deadline;

	/* Unless it is VERDICT_OK, main() reports it and exits with its code. An error takes precedence. */
	struct verdict verdict;
	struct result result;
};

/* Sets up the report, the session and the layout from the common options, and starts the clock. */
void invocation_start(struct invocation *invocation);

/* Notes for the history which file the manifest came from. It accepts NULL. */
void invocation_set_origin(struct invocation *invocation, const char *file);

/* Finds out which node this is, and tells the session and the report. */
int invocation_find_node(struct invocation *invocation, struct error *err);
/* Likewise, for a job that only logs the name, and so must not fail for it. */
void invocation_name_node(struct invocation *invocation);
/* Finds the node, reads the credentials, and settles on one namespace. */
int invocation_connect(struct invocation *invocation, struct error *err);

/*
 * Takes the first argument, if there is one, as a static pod's name or the path of its live manifest, and
 * stores the name in `pod`. That is an owned string: NULL, or the value of --pod, which must then agree.
 */
int invocation_pod(struct invocation *invocation, char **pod, struct error *err);
/* The same for any one argument. */
int invocation_pod_of(struct invocation *invocation, const char *typed, char **pod, struct error *err);

/* Whether the flag with this long name was typed. A default does not count, nor does a false switch. */
bool flag_given(const struct invocation *invocation, const char *name);
/* Fails unless the flag was given. */
int flag_require(const struct invocation *invocation, const char *name, struct error *err);
/* Fails if the flag was given without `needed`. */
int flag_depends(const struct invocation *invocation, const char *name, const char *needed,
                 struct error *err);
/* Fails if the flag was given together with any in a list that ends with NULL. */
int flag_excludes(const struct invocation *invocation, const char *name, const char *const *others,
                  struct error *err);
#define FLAG_EXCLUDES(invocation, err, name, ...)                                                            \
	flag_excludes(invocation, name, (const char *const[]){__VA_ARGS__, NULL}, err)
