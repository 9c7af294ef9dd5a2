#include "guard/store/hold.h"

#include "command.h"

/* Returns whether anything changes. */
static int change_hold(struct invocation *invocation, const char *reason, struct error *err)
{
	const struct options *options = &invocation->options;
	AUTO(store_close) struct store store = {0};
	AUTO(hold_clear) struct hold hold = {0};

	if (disk_lock_store(&invocation->session, &invocation->layout, &store, err) < 0 ||
	    hold_read(&store, options->pod, &hold, err) < 0)
		return -1;
	if (streq(hold.reason, reason) || (hold.reason && reason && !options->reason))
		return 0;
	return options->dry_run || hold_write(&store, options->pod, reason, err) == 0 ? 1 : -1;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	const char *reason = options->release ? NULL : text_or(options->reason, "no reason was given");

	invocation_name_node(invocation);
	if (options_require(options, "pod", err) < 0 ||
	    OPTIONS_EXCLUDE(options, err, "release", "reason") < 0)
		return -1;
	/* A pod can be held before its first install, but a mistyped name protects nothing. */
	if (disk_check_known(&invocation->layout, options->pod, err) < 0)
		report_warning(&invocation->report, "%s. %s", err->message, err->advice);

	int changed = change_hold(invocation, reason, err);
	if (changed < 0)
		return -1;

	const struct notice notice = {.state = !changed ? STATE_UNCHANGED
	                                       : reason ? STATE_HELD
	                                                : STATE_UNHELD,
	                              .pod = options->pod,
	                              .reason = reason};
	const char *now = reason ? "on hold" : "not on hold";
	if (invocation->json)
		json_put_string(result_begin(invocation, notice.state, 0, NULL), "pod", options->pod);
	if (!options->dry_run)
		report_state(&invocation->report, &notice, "%s is %s%s%s", options->pod, now,
		             changed && reason ? ": " : "", changed && reason ? reason : "");
	else if (!invocation->json)
		print_line(TONE_PLAIN, "%s %s %s", options->pod, changed ? "would be" : "is already", now);
	return 0;
}

const struct command hold_command = {
        .name = "hold",
        .id = HOLD,
        .summary = "Keep installers off a static pod during a repair",
        .description =
                "While a static pod is on hold, 'install' waits and 'prune' refuses; 'rollback' still works. "
                "OpenShift's Go installer and pruner do not see a hold.",
        .examples =
                (const struct example[]){
                        {"Before a repair by hand",
                         "installer-guard hold --pod etcd-pod --reason 'replacing the member'"},
                        {"Afterwards", "installer-guard hold --pod etcd-pod --release"},
                        {0}},
        .run = run,
};
