/* installer-guard wait: waits for other installers, and may then run a program under a lock. */
#include "cli/output.h"
#include "cli/shared_flags.h"
#include "guard/job/exclusive.h"
#include "guard/store/lock.h"

struct wait_options {
	int64_t revision;
	struct guard_options guard;
	char *lock_file;
};

#define OPTION(member) offsetof(struct wait_options, member)

static const struct flag flags[] = {
        {.name = "revision",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(revision),
         .help = "Our revision. An installer pod of a newer one supersedes us."},
        {.group = guard_flags, .offset = OPTION(guard)},
        {.name = "lock-file",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(lock_file),
         .help = "The lock to hold while COMMAND runs. Default: /var/lock/installer-guard-<namespace>.lock."},
        {0},
};

static int run(struct invocation *invocation, struct error *err)
{
	struct wait_options *options = invocation->options;
	AUTO(guard_clear) struct guard guard = {.session = &invocation->session};
	AUTO(lock_release) int lock_fd = -1;
	bool has_command = invocation->arguments.count > 0;

	if (!has_command && (invocation->after_dashes || options->lock_file)) {
		error_set(err, FAILURE_INPUT, "%s needs a command to run",
		          options->lock_file ? "--lock-file" : "'--'");
		return fail_advising(err, "Write 'installer-guard wait [FLAGS] -- COMMAND'");
	}
	if (guard_rules_from(invocation, &options->guard, options->revision, &guard.rules, err) < 0 ||
	    invocation_connect(invocation, err) < 0)
		return -1;

	AUTO_FREE char *usual_lock =
	        xformat("/var/lock/installer-guard-%s.lock", invocation->session.namespace);
	int outcome = has_command ? lock_fd = exclusive_enter(&guard, options->lock_file ?: usual_lock, err)
	                          : guard_wait(&guard, err);
	if (outcome < 0 && err->code != FAILURE_BLOCKED && err->code != FAILURE_SUPERSEDED)
		return -1;
	/* Standard output is the command's, unless JSON was asked for. */
	if (!has_command || invocation->json || outcome < 0)
		print_installers(invocation, &guard.installers);
	if (outcome < 0)
		return -1;
	guard_report_clear(&guard);
	if (!has_command)
		return 0;
	result_finish(invocation, NULL);
	guard_clear(&guard);
	session_disconnect(&invocation->session);
	strings_add(&invocation->arguments, NULL);
	return exclusive_run(invocation->arguments.items, lock_fd, err);
}

static const struct example examples[] = {
        {.purpose = "Wait before installing revision 7",
         .command = "installer-guard wait -n openshift-etcd --revision 7"},
        {.purpose = "Run a script as the only installer",
         .command = "installer-guard wait -n openshift-etcd -- ./repair.sh"},
        {0},
};

const struct command wait_command = {
        .name = "wait",
        .summary = "Wait until no other installer on this node can still write",
        .description =
                "Waits until every other installer pod on this node has terminated and the node has been quiet for --settle. Then it exits, or runs COMMAND under a lock and exits with its status.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_PROGRAM, .usage = "[-- COMMAND...]", .most = ANY_NUMBER},
        .flags = flags,
        .options_size = sizeof(struct wait_options),
        .run = run,
};
