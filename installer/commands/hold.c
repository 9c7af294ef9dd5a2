/* installer-guard hold: keeps installers off a static pod. */
#include "guard/job/change/hold.h"

#include "cli/output.h"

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

static void print_result(struct invocation *invocation, bool changed)
{
	const struct hold_options *options = invocation->options;
	struct notice notice = {
	        .state = STATE_HELD, .pod = options->pod, .reason = text_or(options->reason, HOLD_NO_REASON)};
	const char *now = "on hold";

	if (options->release) {
		notice = (struct notice){.state = STATE_UNHELD, .pod = options->pod};
		now = "not on hold";
	}
	if (!changed)
		notice.state = STATE_UNCHANGED;

	if (invocation->json)
		json_put_string(result_begin(invocation, notice.state), "pod", options->pod);
	if (invocation->common.dry_run) {
		if (!invocation->json)
			print_line(TONE_PLAIN, "%s %s %s", options->pod, changed ? "would be" : "is already",
			           now);
	} else if (notice.state == STATE_HELD) {
		report_state(&invocation->report, &notice, "%s is on hold: %s", options->pod, notice.reason);
	} else {
		report_state(&invocation->report, &notice, "%s is %s", options->pod, now);
	}
}

static int run(struct invocation *invocation, struct error *err)
{
	struct hold_options *options = invocation->options;
	bool changed;

	invocation_name_node(invocation);
	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;
	if (flag_require(invocation, "pod", err) < 0)
		return -1;
	if (FLAG_EXCLUDES(invocation, err, "release", "reason") < 0)
		return -1;

	const struct hold_request request = {.pod = options->pod,
	                                     .release = options->release,
	                                     .reason = options->reason,
	                                     .deadline = invocation->deadline};
	if (hold_run(&invocation->session, &request, &changed, &invocation->verdict, err) < 0)
		return -1;
	if (invocation->verdict.kind == VERDICT_OK)
		print_result(invocation, changed);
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
        .uses_manifests = true,
        .run = run,
};
