#include "command.h"
#include "guard/job/exclusive.h"
#include "guard/store/lock.h"

static int run(struct invocation *invocation, struct error *err)
{
	struct options *options = &invocation->options;
	AUTO(guard_clear) struct guard guard = {.session = &invocation->session};
	AUTO(lock_release) int lock_fd = -1;
	bool has_command = options->arguments.count > 0;

	if (!has_command && (options->after_dashes || options->lock_file)) {
		error_set(err, FAILURE_INPUT, "%s needs a command to run",
		          options->lock_file ? "--lock-file" : "'--'");
		return fail_advising(err, "Write 'installer-guard wait [FLAGS] -- COMMAND'");
	}
	if (invocation_guard_rules(invocation, &guard.rules, err) < 0 ||
	    invocation_connect(invocation, err) < 0)
		return -1;

	AUTO_FREE char *usual_lock =
	        xformat("/var/lock/installer-guard-%s.lock", invocation->session.namespace);
	int outcome = has_command ? lock_fd = exclusive_enter(&guard, options->lock_file ?: usual_lock, err)
	                          : guard_wait(&guard, err);
	/* Standard output is the command's, unless JSON was asked for. */
	if (!has_command || invocation->json || outcome < 0)
		print_installers(invocation, &guard.installers, outcome, err);
	if (outcome < 0)
		return -1;
	guard_report_clear(&guard);
	if (!has_command)
		return 0;
	result_finish(invocation, NULL);
	guard_clear(&guard);
	session_disconnect(&invocation->session);
	strings_add(&options->arguments, NULL);
	return exclusive_run(options->arguments.items, lock_fd, err);
}

const struct command wait_command = {
        .name = "wait",
        .id = WAIT,
        .arguments = "[-- COMMAND...]",
        .summary = "Wait until no other installer on this node can still write",
        .description = "Waits until every other installer pod on this node has terminated and the node has "
                       "been quiet for "
                       "--settle. Then it exits, or runs COMMAND under a lock and exits with its status.",
        .examples = (const struct example[]){{"Wait before installing revision 7",
                                              "installer-guard wait -n openshift-etcd --revision 7"},
                                             {"Run a script as the only installer",
                                              "installer-guard wait -n openshift-etcd -- ./repair.sh"},
                                             {0}},
        .run = run,
};
