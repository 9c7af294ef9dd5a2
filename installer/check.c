#include "command.h"
#include "guard/job/look.h"

static int run(struct invocation *invocation, struct error *err)
{
	struct session *session = &invocation->session;
	const char *file = invocation->options.from_file;
	AUTO(installer_list_clear) struct installer_list installers = {0};
	struct guard_rules rules;

	if (invocation_guard_rules(invocation, &rules, err) < 0 ||
	    (file ? invocation_find_node(invocation, err) : invocation_connect(invocation, err)) < 0 ||
	    look_at_installers(session, file, &rules.claim, &installers, err) < 0)
		return -1;

	int outcome = installer_list_conclude(&installers, &rules.claim, session->report, err);
	print_installers(invocation, &installers, outcome, err);
	if (outcome == 0)
		installer_list_report_clear(&installers, session->report);
	return outcome;
}

const struct command check_command = {
        .name = "check",
        .id = CHECK,
        .summary = "Look once at this node's installer pods",
        .description = "Says of each installer pod on this node whether it has terminated, and why. It "
                       "changes nothing, "
                       "waits for nothing and ignores settling.",
        .examples =
                (const struct example[]){
                        {"See what blocks this node", "installer-guard check -n openshift-etcd"},
                        {"Judge a must-gather file", "installer-guard check -f pods.yaml --node master-0"},
                        {0}},
        .run = run,
};
