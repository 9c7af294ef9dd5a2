/* We run on Linux, but a Linux kubelet validates the options for Windows all the same. */
#include "internal.h"

enum {
	LONGEST_USER_NAME = 104
};

/* How the containers of a pod answer the question whether they are a host process. */
struct host_processes {
	const struct field *first;
	bool all;
};

/* USER or DOMAIN\USER. */
static void check_user_name(struct review *review, const struct field *name)
{
	const char *separator = strchr(name->text, '\\');
	const char *user = separator ? separator + 1 : name->text;

	if (!name->present)
		return;
	if (strpbrk(user, "\"/\\:;|=,+*?<>@[]\t\n") || user[strspn(user, ". ")] == '\0' ||
	    strlen(user) > LONGEST_USER_NAME)
		refuse(review, name, "\"%.80s\" is not the name of a Windows user: correct or remove it",
		       name->text);
}

static void check_context(struct review *review, const struct field *context)
{
	const char *os = field_text(field_get(review->spec, "os"), "name");
	const struct field *options = field_get(context, "windowsOptions");

	expect_format(review, field_get(options, "gmsaCredentialSpecName"), FORMAT_DNS_SUBDOMAIN);
	expect_not_empty(review, field_get(options, "gmsaCredentialSpec"));
	check_user_name(review, field_get(options, "runAsUserName"));
	if (field_has(options, "hostProcess") && !kubelet_is_at_least(review, 25))
		refuse(review, field_get(options, "hostProcess"),
		       "a kubelet of 1.24 does not allow it: remove it");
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
	if (os->present && !kubelet_is_at_least(review, 25))
		refuse(review, os->parent, "a kubelet of 1.24 does not allow it: remove it");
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
