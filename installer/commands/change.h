/* What `apply`, `edit` and `restart` share: their flags, and the running and printing of a change. */
#pragma once

#include "cli/shared_flags.h"
#include "cli/validation_flags.h"
#include "guard/job/change/apply.h"
#include "guard/store/side_files.h"

/* The options of all three. */
struct change_options {
	/* Only `apply` has this. */
	char *pod;
	/* Only `restart` has this. */
	bool in_place;

	struct strings files;
	struct validation_options validation;
	bool allow_downgrade;
	bool no_rehearse;
	bool handover;
	struct strings skipped_checks;
	char *rollback;
	bool offline;
	msec_t timeout;
	struct peer_options peers;
	struct guard_options guard;
	struct confirmation_options confirmation;
	char *manifests_lock_file;
};

/* For a command that has a new manifest, and for all three. */
extern const struct flag new_manifest_flags[];
extern const struct flag change_flags[];
/* Only --timeout, with a default that leaves room for the turns of other nodes. */
extern const struct flag change_timeout_flags[];

/* Checks the options, and makes a request with no file and no pod. */
int change_request_from(struct invocation *invocation, struct install_request *request, struct error *err);
/* Reads what --file names into `files`, and lends those to the request. */
int change_load_files(struct invocation *invocation, enum side_directory directory,
                      struct bundle_files *files, struct install_request *request, struct error *err);
/* Reads the live manifest of the pod that the argument names, which must exist. The caller frees `*pod`. */
int change_read_live(struct invocation *invocation, char **pod, struct disk *disk, struct error *err);
/* Shows the diff, and makes the change. */
int change_run(struct invocation *invocation, const struct install_request *request,
               const struct buffer *text, struct apply *apply, struct error *err);
/* Prints the result, whatever change_run() returned, or if it was never called. `pod` may be NULL. */
void change_print_result(struct invocation *invocation, const char *pod, const struct apply *apply);

/* What a command does to the pod that `*pod` or its argument names. The caller owns all that it fills in. */
typedef int change_function(struct invocation *invocation, char **pod, struct disk *disk, struct apply *apply,
                            struct error *err);
/* Calls `change` for the pod that the argument names, and prints the result. */
int change_named_pod(struct invocation *invocation, change_function *change, struct error *err);
