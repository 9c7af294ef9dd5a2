/* installer-guard reap: evicts stuck pods. */
#include "guard/job/pods/reap.h"
#include "cli/output.h"
#include "guard/policy/pods/reap_state.h"

/* With --stuck-installers and no --older-than, an installer has this long to come right by itself. */
#define STUCK_AFTER MINUTES(10)

struct reap_options {
	char *selector;
	bool all_nodes;
	struct strings states;
	msec_t older_than;
	int64_t min_restarts;
	struct strings exit_codes;
	struct strings conditions;
	msec_t condition_for;
	bool include_init_containers;
	struct strings owner_kinds;
	struct strings excluded_owner_kinds;
	struct strings excluded_namespaces;
	struct strings unprotected;
	int64_t max_evictions;
	bool stuck_installers;
};

#define OPTION(member) offsetof(struct reap_options, member)

static const struct flag flags[] = {
        {.name = "selector",
         .type = FLAG_SELECTOR,
         .placeholder = "SELECTOR",
         .offset = OPTION(selector),
         .letter = 'l',
         .help = "Only pods with these labels."},
        {.name = "all-nodes",
         .type = FLAG_SWITCH,
         .offset = OPTION(all_nodes),
         .help = "Pods on every node, not only on this one."},
        {.name = "state",
         .type = FLAG_TEXT,
         .placeholder = "STATE",
         .offset = OPTION(states),
         .list = true,
         .help = "A phase, a pod's reason, or a container's waiting or terminated reason. A crash loop is CrashLoopBackOff, not Failed."},
        {.name = "older-than",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = OPTION(older_than),
         .help = "Pods created longer ago than this."},
        {.name = "min-restarts",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(min_restarts),
         .help = "Pods whose containers have restarted N times in all."},
        {.name = "exit-code",
         .type = FLAG_INTEGER,
         .placeholder = "CODE",
         .offset = OPTION(exit_codes),
         .list = true,
         .help = "Pods with a container that exited with this code and is not running."},
        {.name = "condition",
         .type = FLAG_TEXT,
         .placeholder = "TYPE=STATUS",
         .offset = OPTION(conditions),
         .list = true,
         .help = "Pods with this condition, such as Ready=False."},
        {.name = "for",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = OPTION(condition_for),
         .help = "With --condition: only if it has lasted this long."},
        {.name = "include-init-containers",
         .type = FLAG_SWITCH,
         .offset = OPTION(include_init_containers),
         .help = "Count init containers for --state, --min-restarts and --exit-code."},
        {.name = "owner-kind",
         .type = FLAG_TEXT,
         .placeholder = "KIND",
         .offset = OPTION(owner_kinds),
         .list = true,
         .help = "Pods with an owner of this kind."},
        {.name = "exclude-owner-kind",
         .type = FLAG_TEXT,
         .placeholder = "KIND",
         .offset = OPTION(excluded_owner_kinds),
         .list = true,
         .help = "No pods with an owner of this kind."},
        {.name = "exclude-namespace",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(excluded_namespaces),
         .list = true,
         .help = "No pods in this namespace."},
        {.name = "unprotect",
         .type = FLAG_TEXT,
         .placeholder = "daemonset|critical|local-storage|bare",
         .offset = OPTION(unprotected),
         .list = true,
         .help = "Protections to lift."},
        {.name = "max-evictions",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(max_evictions),
         .fallback = "10",
         .help = "The most pods to evict in one run."},
        {.name = "stuck-installers",
         .type = FLAG_SWITCH,
         .offset = OPTION(stuck_installers),
         .help = "Installer pods that a later one has replaced and that block or have failed. --older-than is then 10m by default."},
        {0},
};

static bool has_filter(const struct reap_options *options)
{
	size_t values = options->states.count + options->exit_codes.count + options->conditions.count +
	                options->owner_kinds.count;

	return values > 0 || options->older_than != NOT_GIVEN || options->min_restarts != NOT_GIVEN ||
	       options->stuck_installers;
}

static bool is_condition(const char *text)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		return false;
	return strcasecmp(equals, "=True") == 0 || strcasecmp(equals, "=False") == 0 ||
	       strcasecmp(equals, "=Unknown") == 0;
}

static int check_filters(struct invocation *invocation, struct error *err)
{
	const struct reap_options *options = invocation->options;

	if (!has_filter(options)) {
		error_set(err, FAILURE_INPUT, "reap needs at least one filter, or it would evict every pod");
		return fail_advising(
		        err,
		        "Give --state, --older-than, --min-restarts, --exit-code, --condition, --owner-kind or --stuck-installers");
	}
	ARRAY_FOREACH (condition, options->conditions) {
		if (!is_condition(*condition)) {
			error_set(err, FAILURE_INPUT, "--condition takes TYPE=STATUS, not \"%.200s\"",
			          *condition);
			return fail_advising(err, "The status is True, False or Unknown, as in Ready=False");
		}
	}
	ARRAY_FOREACH (state, options->states) {
		AUTO(buffer_clear) struct buffer doubt = {0};

		if (reap_doubts_state(*state, &doubt))
			report_warning(&invocation->report, "%s", doubt.data);
	}
	if (flag_depends(invocation, "for", "condition", err) < 0)
		return -1;
	return FLAG_EXCLUDES(invocation, err, "all-nodes", "node");
}

static struct reap_rules rules_from(const struct reap_options *options)
{
	struct reap_rules rules = {
	        .states = options->states,
	        .exit_codes = options->exit_codes,
	        .conditions = options->conditions,
	        .owner_kinds = options->owner_kinds,
	        .older_than = options->older_than,
	        .min_restarts = options->min_restarts,
	        .stuck_installers = options->stuck_installers,
	        .condition_for = options->condition_for,
	        .include_init_containers = options->include_init_containers,
	        .excluded_owner_kinds = options->excluded_owner_kinds,
	        .excluded_namespaces = options->excluded_namespaces,
	        .unprotected = options->unprotected,
	        .own_pod = getenv("POD_NAME"),
	};

	if (options->stuck_installers && options->older_than == NOT_GIVEN)
		rules.older_than = STUCK_AFTER;
	return rules;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct reap_options *options = invocation->options;
	const struct reap_request request = {
	        .rules = rules_from(options),
	        .labels = options->selector,
	        .max_evictions = options->max_evictions,
	};
	AUTO(outcomes_clear) struct outcomes outcomes = {0};

	if (check_filters(invocation, err) < 0)
		return -1;
	if (!options->all_nodes && invocation_find_node(invocation, err) < 0)
		return -1;
	if (session_connect(&invocation->session, err) < 0)
		return -1;

	/* The evictions before a failure have happened, so they are printed either way. */
	int result = reap(&invocation->session, &request, invocation->deadline, &outcomes, err);
	if (result == 0 && outcomes.pods.count == 0)
		report_detail(&invocation->report, 0, "no pod matches");
	print_outcomes(invocation, &outcomes);
	return result;
}

static const struct example examples[] = {
        {.purpose = "See which crash loops would go",
         .command = "installer-guard reap --state CrashLoopBackOff --min-restarts 5 --dry-run"},
        {.purpose = "Clear dead installer pods",
         .command = "installer-guard reap --stuck-installers -n openshift-etcd"},
        {0},
};

const struct command reap_command = {
        .name = "reap",
        .summary = "Evict stuck pods",
        .description =
                "Evicts the pods on this node that match every filter, oldest first, through the Eviction API. At least one filter is required. Mirror pods are never evicted; DaemonSet, critical, bare and local-storage pods only with --unprotect. A pod in CrashLoopBackOff is Running, so --state=Failed does not select it.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct reap_options),
        .has_dry_run = true,
        .run = run,
};
