/* installer-guard wait: waits for other installers, and may then run a program under a lock. */
#include "cli/output.h"
#include "cli/shared_flags.h"
#include "guard/job/guard/exclusive.h"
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

static int wait_alone(struct invocation *invocation, const struct guard_rules *rules, struct error *err)
{
	AUTO(guard_clear) struct guard guard = {0};

	guard_open(&guard, &invocation->session, rules);
	if (guard_wait(&guard, invocation->deadline, &invocation->verdict, err) < 0)
		return -1;

	print_installers(invocation, &guard.installers);
	if (invocation->verdict.kind == VERDICT_OK)
		guard_report_clear(&guard);
	return 0;
}

static int wait_and_run(struct invocation *invocation, struct guard_rules *rules, struct error *err)
{
	const struct wait_options *options = invocation->options;
	AUTO_FREE char *usual_lock =
	        xformat("/var/lock/installer-guard-%s.lock", invocation->session.namespace);
	AUTO(guard_clear) struct guard guard = {0};
	AUTO(lock_release) int lock_fd = -1;

	rules->lock_file = text_or(options->lock_file, usual_lock);
	guard_open(&guard, &invocation->session, rules);
	if (exclusive_enter(&guard, invocation->deadline, &lock_fd, &invocation->verdict, err) < 0)
		return -1;

	/* Standard output is the command's, unless JSON was asked for or the command will not run. */
	bool clear = invocation->verdict.kind == VERDICT_OK;
	if (invocation->json || !clear)
		print_installers(invocation, &guard.installers);
	if (!clear)
		return 0;
	guard_report_clear(&guard);
	result_finish(invocation, NULL);

	/* The command may run for hours, and needs none of our connections. */
	guard_clear(&guard);
	session_disconnect(&invocation->session);
	strings_add(&invocation->arguments, NULL);
	return exclusive_run(invocation->arguments.items, lock_fd, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct wait_options *options = invocation->options;
	bool has_command = invocation->arguments.count > 0;
	struct guard_rules rules;

	if (!has_command && (invocation->after_dashes || options->lock_file)) {
		error_set(err, FAILURE_INPUT, "%s needs a command to run",
		          options->lock_file ? "--lock-file" : "'--'");
		return fail_advising(err, "Write 'installer-guard wait [FLAGS] -- COMMAND'");
	}
	if (guard_rules_from(invocation, &options->guard, options->revision, &rules, err) < 0)
		return -1;
	if (invocation_connect(invocation, err) < 0)
		return -1;
	if (session_open_runtime(&invocation->session, err) < 0)
		return -1;

	if (has_command)
		return wait_and_run(invocation, &rules, err);
	return wait_alone(invocation, &rules, err);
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
