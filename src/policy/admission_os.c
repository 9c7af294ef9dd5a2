/* We run on Linux, but a Linux kubelet validates the options for Windows all the same. */
#include "guard/policy/admission_os.h"

/* How the containers of a pod answer the question whether they are a host process. */
struct host_processes {
	const struct field *first;
	bool all;
};

static void check_context(struct review *review, const struct field *context)
{
	const char *os = field_text(field_get(review->spec, "os"), "name");
	const struct field *options = field_get(context, "windowsOptions");

	expect_format(review, field_get(options, "gmsaCredentialSpecName"), FORMAT_DNS_SUBDOMAIN);
	expect_not_empty(review, field_get(options, "gmsaCredentialSpec"));
	expect_not_empty(review, field_get(options, "runAsUserName"));
	if (options->present && streq(os, "linux"))
		refuse(review, options, "a Linux pod cannot have it: remove it");
	if (!streq(os, "windows"))
		return;

	FIELD_FOREACH (member, context) {
		bool is_empty_list = streq(member->key, "sysctls") && !member->first;

		if (!IS_ONE_OF(member->key, "windowsOptions", "runAsNonRoot") && !is_empty_list)
			refuse(review, member,
			       "a Windows pod cannot have it: remove it, or correct spec.os.name");
	}
}

static const struct field *host_process_of(const struct field *owner)
{
	return field_get(field_get(field_get(owner, "securityContext"), "windowsOptions"), "hostProcess");
}

static void check_containers_of(struct review *review, const char *list, struct host_processes *found)
{
	const struct field *of_pod = host_process_of(review->spec);

	FIELD_FOREACH (container, field_get(review->spec, list)) {
		const struct field *own = host_process_of(container),
		                   *effective = own->present ? own : of_pod;

		check_context(review, field_get(container, "securityContext"));
		if (own->present && of_pod->present && !streq(own->text, of_pod->text))
			refuse(review, own, "differs from the pod's on line %u: remove it", of_pod->line);
		if (!streq(effective->text, "true"))
			found->all = false;
		else if (!found->first)
			found->first = effective;
	}
}

void check_operating_system(struct review *review)
{
	const struct field *spec = review->spec, *os = field_get(field_get(spec, "os"), "name");
	struct host_processes host_processes = {.all = true};

	EXPECT_CHOICE(review, os, "linux", "windows");
	check_context(review, field_get(spec, "securityContext"));
	check_containers_of(review, "containers", &host_processes);
	check_containers_of(review, "initContainers", &host_processes);
	if (host_processes.first && !(host_processes.all && field_is_true(spec, "hostNetwork")))
		refuse(review, host_processes.first,
		       "needs hostNetwork, and must be true for every container or for none");
	if (!streq(os->text, "windows"))
		return;

	FIELD_FOREACH (member, spec) {
		bool shares_host =
		        IS_ONE_OF(member->key, "hostPID", "hostIPC") && streq(member->text, "true");

		if (shares_host || IS_ONE_OF(member->key, "hostUsers", "shareProcessNamespace"))
			refuse(review, member,
			       "a Windows pod cannot have it: remove it, or correct spec.os.name");
	}
}
