#include "guard/job/reap.h"

#include "command.h"

static int check_filters(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	bool filtered = options->states.count + options->exit_codes.count + options->conditions.count +
	                                options->owner_kinds.count >
	                        0 ||
	                options->older_than >= 0 || options->min_restarts >= 0 || options->stuck_installers;

	if (!filtered) {
		error_set(err, FAILURE_INPUT, "reap needs at least one filter, or it would evict every pod");
		return fail_advising(err, "Give --state, --older-than, --min-restarts, --exit-code, "
		                          "--condition, --owner-kind or --stuck-installers");
	}
	ARRAY_FOREACH (condition, options->conditions) {
		const char *status = strchr(*condition, '=');

		if (!status || status == *condition ||
		    (strcasecmp(status, "=True") != 0 && strcasecmp(status, "=False") != 0 &&
		     strcasecmp(status, "=Unknown") != 0)) {
			error_set(err, FAILURE_INPUT, "--condition takes TYPE=STATUS, not \"%.200s\"",
			          *condition);
			return fail_advising(err, "The status is True, False or Unknown, as in Ready=False");
		}
	}
	ARRAY_FOREACH (state, options->states)
		if (reap_likely_state(*state))
			report_warning(&invocation->report,
			               "--state=%s is not a state that we know; did you mean %s?", *state,
			               reap_likely_state(*state));
	return options_depend(options, "for", "condition", err) < 0
	               ? -1
	               : OPTIONS_EXCLUDE(options, err, "all-nodes", "node");
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	AUTO(outcomes_clear) struct outcomes outcomes = {0};
	const struct reap_rules rules = {
	        .states = options->states,
	        .exit_codes = options->exit_codes,
	        .conditions = options->conditions,
	        .owner_kinds = options->owner_kinds,
	        .excluded_owner_kinds = options->excluded_owner_kinds,
	        .excluded_namespaces = options->excluded_namespaces,
	        .unprotected = options->unprotected,
	        .older_than = options->stuck_installers && options->older_than < 0 ? MINUTES(10)
	                                                                           : options->older_than,
	        .condition_for = options->condition_for,
	        .min_restarts = options->min_restarts,
	        .include_init_containers = options->include_init_containers,
	        .stuck_installers = options->stuck_installers,
	        .own_pod = getenv("POD_NAME"),
	};

	if (check_filters(invocation, err) < 0 ||
	    (!options->all_nodes && invocation_find_node(invocation, err) < 0) ||
	    session_connect(&invocation->session, err) < 0)
		return -1;

	int outcome =
	        reap(&invocation->session, &rules, options->selector, options->max_evictions, &outcomes, err);
	print_outcomes(invocation, &outcomes, outcome, "no pod matches");
	return outcome;
}

const struct command reap_command = {
        .name = "reap",
        .id = REAP,
        .summary = "Evict stuck pods",
        .description = "Evicts the pods on this node that match every filter, oldest first, through the "
                       "Eviction API. At least "
                       "one filter is required. Mirror pods are never evicted; DaemonSet, critical, bare and "
                       "local-storage "
                       "pods only with --unprotect. A pod in CrashLoopBackOff is Running, so --state=Failed "
                       "does not select it.",
        .examples =
                (const struct example[]){
                        {"See which crash loops would go",
                         "installer-guard reap --state CrashLoopBackOff --min-restarts 5 --dry-run"},
                        {"Clear dead installer pods",
                         "installer-guard reap --stuck-installers -n openshift-etcd"},
                        {0}},
        .run = run,
};
