/* Groups of flags that several commands take, and what their values become. */
#include "cli/shared_flags.h"

#include "guard/job/change/checkup.h"
#include "guard/model/names.h"

#define DEFAULT_CONFIRMATION_BUDGET MINUTES(5)

const struct flag guard_flags[] = {
        {.name = "settle",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = offsetof(struct guard_options, settle),
         .fallback = "30s",
         .help = "How long the node must have been quiet."},
        {.name = "min-wait",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = offsetof(struct guard_options, min_wait),
         .fallback = "0",
         .help = "Wait at least this long, even on a quiet node."},
        {.group = ignore_pod_flags},
        {0},
};

const struct flag ignore_pod_flags[] = {
        {.name = "ignore-pod",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = offsetof(struct guard_options, ignored_pods),
         .list = true,
         .help = "Installer pods that you know to be dead."},
        {0},
};

int guard_rules_from(struct invocation *invocation, const struct guard_options *options, int64_t revision,
                     struct guard_rules *rules, struct error *err)
{
	const char *own_pod = text_or(getenv("POD_NAME"), NULL);
	msec_t timeout = invocation->common.timeout;

	invocation->report.revision = revision;
	if (own_pod && !is_dns_subdomain(own_pod)) {
		error_set(err, FAILURE_INPUT, "POD_NAME \"%.253s\" is not a valid name for a pod", own_pod);
		return fail_advising(err, "Set it from metadata.name, or unset it");
	}
	if (options->min_wait > 0 && options->min_wait >= timeout) {
		error_set(err, FAILURE_INPUT, "--min-wait=%s leaves no time within --timeout=%s",
		          duration_text(options->min_wait).text, duration_text(timeout).text);
		return fail_advising(err, "Pass a longer --timeout");
	}
	*rules = (struct guard_rules){
	        .claim = {.revision = revision,
	                  .in_pod = own_pod || !is_empty(getenv("KUBERNETES_SERVICE_HOST")),
	                  .own_pod = own_pod,
	                  .ignored = options->ignored_pods},
	        .timing = {.settle = options->settle, .min_wait = options->min_wait},
	};
	return 0;
}

const struct flag confirmation_flags[] = {
        {.name = "wait-ready",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = offsetof(struct confirmation_options, wait_ready),
         .implied = "5m",
         .help = "Then wait until the new pod is ready, for 5m unless a duration is given."},
        {.group = ready_for_flags},
        {.name = "verify",
         .type = FLAG_TEXT,
         .placeholder = "COMMAND",
         .offset = offsetof(struct confirmation_options, verify),
         .help = "A check of your own, run by the shell until it passes. The pod is not confirmed before that."},
        {0},
};

const struct flag ready_for_flags[] = {
        {.name = "ready-for",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = offsetof(struct confirmation_options, ready_for),
         .fallback = "10s",
         .help = "How long the static pod must stay Healthy, with no restart, to count as ready."},
        {0},
};

int trial_rules_from(struct invocation *invocation, const struct confirmation_options *options,
                     enum rollback_policy rollback, struct trial_rules *rules, struct error *err)
{
	*rules = (struct trial_rules){
	        .budget = options->wait_ready, .ready_for = options->ready_for, .rollback = rollback};
	if (rules->budget == NOT_GIVEN)
		rules->budget = DEFAULT_CONFIRMATION_BUDGET;
	if (rules->budget > rules->ready_for)
		return 0;

	AUTO_FREE char *problem =
	        xformat("--wait-ready=%s leaves no time for --ready-for=%s, so no pod can be confirmed",
	                duration_text(rules->budget).text, duration_text(rules->ready_for).text);
	if (rollback != ROLLBACK_UNCONFIRMED) {
		report_warning(&invocation->report, "%s", problem);
		return 0;
	}
	error_set(err, FAILURE_INPUT, "%s%s", problem,
	          flag_given(invocation, "rollback")
	                  ? ", and --rollback=unconfirmed would undo even a good change"
	                  : "");
	return fail_advising(err, "Pass a longer --wait-ready");
}

const struct flag skip_check_flags[] = {
        {.name = "skip-check",
         .type = FLAG_TEXT,
         .placeholder = "NAME",
         .offset = 0,
         .list = true,
         .help = "Checks that the change is meant to break, as a new CA does. The message that refuses or undoes a change names the check."},
        {0},
};

int skipped_checks_validate(const struct strings *skipped, struct error *err)
{
	AUTO(strings_clear) struct strings known = {0};
	AUTO(buffer_clear) struct buffer names = {0};

	checkup_list_names(&known);
	strings_sort(&known);
	ARRAY_FOREACH (name, *skipped) {
		if (strings_contain(&known, *name))
			continue;
		strings_join(&known, ", ", &names);
		error_set(err, FAILURE_INPUT, "--skip-check: there is no check called '%.100s'", *name);
		return fail_advising(err, "The checks are: %s", names.data);
	}
	return 0;
}

const struct flag manifests_lock_flags[] = {
        {.name = "pod-manifests-lock-file",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = 0,
         .may_be_empty = true,
         .help = "The lock that the startup monitor shares. It is taken as well as our own. The default is /var/lock/<pod without -pod>-installer.lock, where that can be had."},
        {0},
};

const struct flag peer_flags[] = {
        {.name = "require-healthy",
         .type = FLAG_SELECTOR,
         .placeholder = "SELECTOR",
         .offset = offsetof(struct peer_options, selector),
         .help = "Commit only while these pods, on any node, are Healthy. The pod being replaced is left out."},
        {.name = "min-healthy",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = offsetof(struct peer_options, min_healthy),
         .help = "Ask for N Healthy peers rather than all."},
        {0},
};
