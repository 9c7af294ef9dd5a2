#include "command.h"
#include "guard/flow/look.h"

static int run(struct invocation *invocation, struct error *err)
{
	struct session *session = &invocation->session;
	const char *file = invocation->options.from_file;
	AUTO(survey_clear) struct survey survey = {0};
	struct guard_rules rules;

	if (invocation_guard_rules(invocation, &rules, err) < 0 ||
	    (file ? invocation_find_node(invocation, err) : invocation_connect(invocation, err)) < 0 ||
	    look_at_installers(session, file, &rules.claim, &survey, err) < 0)
		return -1;

	int outcome = survey_conclude(&survey, &rules.claim, session->report, err);
	print_survey(invocation, &survey, outcome, err);
	if (outcome == 0)
		survey_report_clear(&survey, session->report);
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
