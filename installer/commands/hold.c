/* installer-guard hold: keeps installers off a static pod. */
#include "guard/store/hold.h"
#include "cli/output.h"
#include "guard/job/disk.h"

struct hold_options {
	char *pod;
	char *reason;
	bool release;
};

#define OPTION(member) offsetof(struct hold_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "The static pod whose manifest is NAME.yaml."},
        {.name = "reason",
         .type = FLAG_TEXT,
         .placeholder = "TEXT",
         .offset = OPTION(reason),
         .help = "Why, for whoever runs into the hold."},
        {.name = "release", .type = FLAG_SWITCH, .offset = OPTION(release), .help = "Lift the hold."},
        {0},
};

/* Returns whether anything changes. */
static int change_hold(struct invocation *invocation, const char *reason, struct error *err)
{
	const struct hold_options *options = invocation->options;
	AUTO(store_close) struct store store = {0};
	AUTO(hold_clear) struct hold hold = {0};

	if (disk_lock_store(&invocation->session, invocation->deadline, &store, &invocation->verdict, err) <
	    0)
		return -1;
	if (invocation->verdict.kind)
		return 0;
	if (hold_read(&store, options->pod, &hold, err) < 0)
		return -1;
	if (streq(hold.reason, reason) || (hold.reason && reason && !options->reason))
		return 0;
	return invocation->common.dry_run || hold_write(&store, options->pod, reason, err) == 0 ? 1 : -1;
}

static int run(struct invocation *invocation, struct error *err)
{
	struct hold_options *options = invocation->options;
	const char *reason = options->release ? NULL : text_or(options->reason, "no reason was given");

	invocation_name_node(invocation);
	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;
	if (flag_require(invocation, "pod", err) < 0 ||
	    FLAG_EXCLUDES(invocation, err, "release", "reason") < 0)
		return -1;
	/* A pod can be held before its first install, but a mistyped name protects nothing. */
	if (disk_check_known(&invocation->layout, options->pod, err) < 0)
		report_warning(&invocation->report, "%s. %s", err->message, err->advice);

	int changed = change_hold(invocation, reason, err);
	if (changed < 0)
		return -1;
	if (invocation->verdict.kind)
		return 0;

	const struct notice notice = {.state = !changed ? STATE_UNCHANGED
	                                       : reason ? STATE_HELD
	                                                : STATE_UNHELD,
	                              .pod = options->pod,
	                              .reason = reason};
	const char *now = reason ? "on hold" : "not on hold";
	if (invocation->json)
		json_put_string(result_begin(invocation, notice.state), "pod", options->pod);
	if (!invocation->common.dry_run)
		report_state(&invocation->report, &notice, "%s is %s%s%s", options->pod, now,
		             changed && reason ? ": " : "", changed && reason ? reason : "");
	else if (!invocation->json)
		print_line(TONE_PLAIN, "%s %s %s", options->pod, changed ? "would be" : "is already", now);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Before a repair by hand",
         .command = "installer-guard hold --pod etcd-pod --reason 'replacing the member'"},
        {.purpose = "Afterwards", .command = "installer-guard hold --pod etcd-pod --release"},
        {0},
};

const struct command hold_command = {
        .name = "hold",
        .summary = "Keep installers off a static pod during a repair",
        .description =
                "While a static pod is on hold, 'install' waits and 'prune' refuses; 'rollback' still works. OpenShift's Go installer and pruner do not see a hold.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct hold_options),
        .has_dry_run = true,
        .run = run,
};
