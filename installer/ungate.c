#include "guard/job/ungate.h"

#include "command.h"

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	const struct ungate_request request = {&invocation->layout, options->gate, options->ready_for};
	AUTO(outcomes_clear) struct outcomes outcomes = {0};

	if (invocation_find_node(invocation, err) < 0 || session_connect(&invocation->session, err) < 0)
		return -1;

	int outcome =
	        (options->watch ? ungate_watch : ungate_once)(&invocation->session, &request, &outcomes, err);
	print_outcomes(invocation, &outcomes, outcome, "no pod that is pinned to this node has the gate");
	if (!options->watch || err->code < FAILURE_SIGNAL)
		return outcome;
	/* It is how a service ends, and no failure to put in the journal. */
	report_detail(&invocation->report, 0, "%s", err->message);
	return err->code;
}

const struct command ungate_command = {
        .name = "ungate",
        .id = UNGATE,
        .summary = "Lift our scheduling gate from pods whose checks have passed",
        .description = "Lifts one scheduling gate, and no other, from pods that are pinned to this node. A "
                       "pod annotated "
                       "installer-guard/after: <pod>=<revision> waits until that static pod is confirmed "
                       "ready at that "
                       "revision or later; any other waits until no installer pod in its namespace blocks.",
        .examples = (const struct example[]){{"See what each gated pod waits for",
                                              "installer-guard ungate --dry-run"},
                                             {"Run as a service", "installer-guard ungate --watch"},
                                             {0}},
        .run = run,
};
