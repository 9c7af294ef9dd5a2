/* installer-guard resume: finishes the trials whose process is gone. */
#include "guard/job/change/resume.h"
#include "cli/output.h"

struct resume_options {
	bool boot;
	bool watch;
};

#define OPTION(member) offsetof(struct resume_options, member)

static const struct flag flags[] = {
        {.name = "boot",
         .type = FLAG_SWITCH,
         .offset = OPTION(boot),
         .help = "Go back from each trial that asked for a rollback, and wait for nothing. For use before the kubelet starts."},
        {.name = "watch",
         .type = FLAG_SWITCH,
         .offset = OPTION(watch),
         .help = "Stay while any trial is open, and take it over if its process dies. Outcomes are logged, and the exit code is 0."},
        {0},
};

static void put_trial(struct json_writer *json, const struct resumed_trial *resumed)
{
	const struct trial_outcome *outcome = &resumed->trial.outcome;
	enum state state = STATE_READY;
	const char *reason = NULL;

	if (resumed->error.code) {
		state = state_of_failure(resumed->error.code);
		reason = resumed->error.message;
	} else if (outcome->verdict.kind != VERDICT_OK) {
		state = state_of_failure((int)outcome->verdict.kind);
		reason = outcome->verdict.reason;
	}

	json_begin_object(json, NULL);
	json_put_string(json, "pod", resumed->stored.pod);
	json_put_string(json, "result", state_name(state));
	json_put_string(json, "reason", reason);
	if (version_is_set(&outcome->went_back_to)) {
		json_put_revision(json, "revision", outcome->went_back_to.revision);
		json_put_revision(json, "from_revision", resumed->revision);
	} else {
		json_put_revision(json, "revision", resumed->revision);
	}
	put_trial_outcome(json, outcome);
	checks_write_json(&resumed->trial.checkup.answers, json);
	json_end_object(json);
}

static void print_result(struct invocation *invocation, const struct resumed_trials *trials)
{
	struct json_writer *json =
	        result_begin(invocation, trials->count > 0 ? STATE_READY : STATE_UNCHANGED);

	json_begin_array(json, "trials");
	ARRAY_FOREACH (resumed, *trials)
		put_trial(json, *resumed);
	json_end_array(json);
	if (trials->handover != HANDOVER_NONE)
		json_put_string(json, "handover", handover_outcome_name(trials->handover));
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct resume_options *options = invocation->options;
	AUTO(resumed_trials_clear) struct resumed_trials trials = {0};
	enum resume_mode mode = RESUME_ONCE;

	if (FLAG_EXCLUDES(invocation, err, "boot", "watch") < 0)
		return -1;
	if (options->boot)
		mode = RESUME_BOOT;
	if (options->watch)
		mode = RESUME_WATCH;
	invocation_name_node(invocation);

	int result = resume_run(&invocation->session, mode, invocation->deadline, &trials,
	                        &invocation->verdict, err);
	/* The report has borrowed this name from a trial, and outlives it. */
	if (invocation->report.node)
		invocation->trial_node = xstrdup(invocation->report.node);
	invocation->report.node = invocation->trial_node;

	if (invocation->json)
		print_result(invocation, &trials);
	else if (result == 0 && invocation->verdict.kind == VERDICT_OK && trials.count == 0 &&
	         trials.handover == HANDOVER_NONE && !options->watch)
		print_line(TONE_PLAIN, "There is no trial to finish.");
	return result;
}

static const struct example examples[] = {
        {.purpose = "After an install was killed while it waited for its pod",
         .command = "installer-guard resume"},
        {.purpose = "At boot, before the kubelet", .command = "installer-guard resume --boot"},
        {0},
};

const struct command resume_command = {
        .name = "resume",
        .summary = "Finish each trial whose process is gone",
        .description =
                "An install that waits for its pod stores that trial on the disk. If it is killed, this confirms the revision or goes back, on the same terms and with the same credentials and runtime. The packages' units do this by themselves.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct resume_options),
        .uses_manifests = true,
        .run = run,
};
