/* installer-guard ungate: lifts our scheduling gate. */
#include "guard/job/pods/ungate.h"
#include "cli/output.h"
#include "cli/shared_flags.h"

struct ungate_options {
	struct confirmation_options confirmation;
	char *gate;
	bool watch;
};

#define OPTION(member) offsetof(struct ungate_options, member)

static const struct flag flags[] = {
        {.group = ready_for_flags, .offset = OPTION(confirmation)},
        {.name = "gate",
         .type = FLAG_TEXT,
         .placeholder = "NAME",
         .offset = OPTION(gate),
         .fallback = "installer-guard/prechecks",
         .help = "The scheduling gate to lift."},
        {.name = "watch",
         .type = FLAG_SWITCH,
         .offset = OPTION(watch),
         .help = "Keep running, as a service."},
        {0},
};

static int run_as_service(struct invocation *invocation, const struct ungate_request *request,
                          struct error *err)
{
	ungate_watch(&invocation->session, request, err);
	print_outcomes(invocation, &(struct outcomes){0});
	if (err->code < FAILURE_SIGNAL)
		return -1;

	/* A signal is how a service ends, and no failure to put in the journal. */
	report_detail(&invocation->report, 0, "%s", err->message);
	return err->code;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct ungate_options *options = invocation->options;
	const struct ungate_request request = {.gate = options->gate,
	                                       .ready_for = options->confirmation.ready_for};
	AUTO(outcomes_clear) struct outcomes outcomes = {0};

	if (invocation_find_node(invocation, err) < 0)
		return -1;
	if (session_connect(&invocation->session, err) < 0)
		return -1;
	if (options->watch)
		return run_as_service(invocation, &request, err);

	/* The releases before a failure have happened, so they are printed either way. */
	int result = ungate_once(&invocation->session, &request, invocation->deadline, &outcomes, err);
	if (result == 0 && outcomes.pods.count == 0)
		report_detail(&invocation->report, 0, "no pod that is pinned to this node has the gate");
	print_outcomes(invocation, &outcomes);
	return result;
}

static const struct example examples[] = {
        {.purpose = "See what each gated pod waits for", .command = "installer-guard ungate --dry-run"},
        {.purpose = "Run as a service", .command = "installer-guard ungate --watch"},
        {0},
};

const struct command ungate_command = {
        .name = "ungate",
        .summary = "Lift our scheduling gate from pods whose checks have passed",
        .description =
                "Lifts one scheduling gate, and no other, from pods that are pinned to this node. A pod annotated installer-guard/after: <pod>=<revision> waits until that static pod is confirmed ready at that revision or later; any other waits until no installer pod in its namespace blocks.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct ungate_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
