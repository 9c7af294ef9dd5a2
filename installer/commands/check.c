/* installer-guard check: looks once at this node's installer pods. */
#include "guard/job/guard/check.h"
#include "cli/output.h"
#include "cli/shared_flags.h"

struct check_options {
	int64_t revision;
	struct guard_options guard;
	char *from_file;
};

#define OPTION(member) offsetof(struct check_options, member)

static const struct flag flags[] = {
        {.name = "revision",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(revision),
         .help = "Our revision. An installer pod of a newer one supersedes us."},
        {.group = ignore_pod_flags, .offset = OPTION(guard)},
        {.name = "from-file",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(from_file),
         .letter = 'f',
         .help = "Read pods from a JSON or YAML dump, with no API server. '-' is standard input."},
        {0},
};

static int run(struct invocation *invocation, struct error *err)
{
	const struct check_options *options = invocation->options;
	struct session *session = &invocation->session;
	const char *file = options->from_file;
	AUTO(installer_list_clear) struct installer_list installers = {0};
	struct guard_rules rules;

	if (guard_rules_from(invocation, &options->guard, options->revision, &rules, err) < 0)
		return -1;

	/* A dump may be of any node at any time, so this node's runtime has nothing to add to it. */
	if (file) {
		if (invocation_find_node(invocation, err) < 0)
			return -1;
	} else if (invocation_connect(invocation, err) < 0 ||
	           session_open_runtime(&invocation->session, err) < 0) {
		return -1;
	}

	if (check_run(session, file, &rules.claim, invocation->deadline, &installers, &invocation->verdict,
	              err) < 0)
		return -1;
	print_installers(invocation, &installers);
	if (invocation->verdict.kind == VERDICT_OK)
		check_report_clear(session->report, &installers);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "See what blocks this node", .command = "installer-guard check -n openshift-etcd"},
        {.purpose = "Judge a must-gather file",
         .command = "installer-guard check -f pods.yaml --node master-0"},
        {0},
};

const struct command check_command = {
        .name = "check",
        .summary = "Look once at this node's installer pods",
        .description =
                "Says of each installer pod on this node whether it has terminated, and why. It changes nothing, waits for nothing and ignores settling.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct check_options),
        .run = run,
};
