/* What commands take from the environment. */
#include <ctype.h>
#include <sys/utsname.h>

#include "command.h"

int invocation_find_node(struct invocation *invocation, struct error *err)
{
	const char *node = invocation->options.node ?: getenv("NODE_NAME");
	struct utsname system;

	if (is_empty(node) && uname(&system) == 0) {
		for (char *c = system.nodename; *c; c++)
			*c = (char)tolower((unsigned char)*c);
		string_replace(&invocation->host_name, system.nodename);
		node = invocation->host_name;
	}
	if (!is_dns_subdomain(node)) {
		error_set(err, FAILURE_INPUT, "%s \"%.253s\" is not a valid name for a node",
		          invocation->host_name ? "the host name" : "NODE_NAME", node ?: "");
		return fail_advising(err, "Pass --node");
	}
	invocation->session.node = invocation->report.node = node;
	return 0;
}

void invocation_name_node(struct invocation *invocation)
{
	invocation_find_node(invocation, &(struct error){0});
}

void invocation_confirmation(struct invocation *invocation, struct confirmation *confirmation)
{
	const struct options *options = &invocation->options;

	*confirmation =
	        (struct confirmation){.budget = options->wait_ready < 0 ? MINUTES(5) : options->wait_ready,
	                              .ready_for = options->ready_for};
	if (confirmation->budget <= confirmation->ready_for)
		report_warning(
		        &invocation->report,
		        "--wait-ready=%s leaves no time for --ready-for=%s, so no pod can be confirmed",
		        duration_text(confirmation->budget).text,
		        duration_text(confirmation->ready_for).text);
}

int invocation_connect(struct invocation *invocation, struct error *err)
{
	if (invocation_find_node(invocation, err) < 0 || session_connect(&invocation->session, err) < 0)
		return -1;
	return session_default_namespace(&invocation->session, err);
}

int invocation_guard_rules(const struct invocation *invocation, struct guard_rules *rules, struct error *err)
{
	const struct options *options = &invocation->options;
	const char *own_pod = text_or(getenv("POD_NAME"), NULL);

	if (own_pod && !is_dns_subdomain(own_pod)) {
		error_set(err, FAILURE_INPUT, "POD_NAME \"%.253s\" is not a valid name for a pod", own_pod);
		return fail_advising(err, "Set it from metadata.name, or unset it");
	}
	if (options->min_wait > 0 && options->min_wait >= options->timeout) {
		error_set(err, FAILURE_INPUT, "--min-wait=%s leaves no time within --timeout=%s",
		          duration_text(options->min_wait).text, duration_text(options->timeout).text);
		return fail_advising(err, "Pass a longer --timeout");
	}
	*rules = (struct guard_rules){
	        .claim = {.revision = options->revision,
	                  .allow_downgrade = options->allow_downgrade,
	                  .in_pod = own_pod || !is_empty(getenv("KUBERNETES_SERVICE_HOST")),
	                  .own_pod = own_pod,
	                  .ignored = options->ignored_pods},
	        .settle = options->settle,
	        .min_wait = options->min_wait};
	return 0;
}
