/* src/check/ has the questions. This file knows whom to put them to, and how long each may go on failing. */
#include "guard/job/change/checkup.h"

#include "guard/check/verify.h"
#include "guard/job/change/preflight.h"
#include "guard/node/control_plane.h"

/* A new leader has to wait until the old one's Lease has run out, which by default takes this long. */
#define USUAL_LEASE SECONDS(15)
#define LEAST_TIME_TO_VERIFY SECONDS(10)

static struct cluster_target target_of(const struct session *session, const struct control_plane *plane)
{
	return (struct cluster_target){
	        .api_server = control_plane_find(plane, PROGRAM_API_SERVER),
	        .kubeconfig = session->kubeconfig,
	        .context = session->context,
	        .manifest_dir = session->layout->manifest_dir,
	        .node = session->node,
	        .may_write = true,
	};
}

int checkup_before(struct checkup *checkup, struct session *session, const struct checkup_options *options,
                   const struct manifest *live, struct stored_change *stored, struct error *err)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(component_clear) struct component program = component_of(live);
	AUTO(checks_clear) struct checks answers = {0};
	struct cluster_target target = target_of(session, &plane);
	const struct deadline deadline = deadline_in(CLUSTER_CHECK_TIME);

	checkup_clear(checkup);
	stored_change_clear(stored);
	if (!strings_contain(&options->skipped, VERIFY_CHECK))
		stored->verify = xstrdup(options->verify);

	target.skipped = &options->skipped;
	if (cluster_check_before(&checkup->cluster, &target, deadline, &stored->baseline, &answers, err) < 0)
		return -1;
	if (leader_check_before(&checkup->leader, &target, &program, deadline, &stored->baseline, &answers,
	                        err) < 0)
		return -1;

	ARRAY_FOREACH (answer, answers.list)
		report_detail(session->report, 2, "before the change, check %s is %s: %s", answer->name,
		              check_result_name(answer->result), answer->reason);
	return 0;
}

const struct check *checkup_cause(const struct checkup *checkup)
{
	ARRAY_FOREACH (answer, checkup->answers.list)
		if (answer->result == CHECK_FAILED && answer->is_certain)
			return answer;
	return checks_find(&checkup->answers, NULL, CHECK_FAILED);
}

/* How long a failure may last before it is the change's fault. NEVER leaves it the whole budget. */
static msec_t patience_with(const struct check *cause, const struct checks *answers,
                            const struct component *program)
{
	msec_t lease = USUAL_LEASE;

	if (cause->is_certain)
		return PATIENCE_WITH_CERTAINTY;
	if (streq(cause->name, VERIFY_CHECK))
		return NEVER;
	/* An API server that lost its etcd for a while may be in the kubelet's back-off, or be restarting
	 * anyway. */
	if (after_prefix(cause->name, "api-") && program->program != PROGRAM_API_SERVER &&
	    checks_find(answers, "api-admin", CHECK_FAILED))
		return NEVER;
	if (!streq(cause->name, LEADER_CHECK))
		return PATIENCE_WITH_REFUSAL;

	if (program->launch == LAUNCH_HIDDEN || component_flag(program, "config"))
		return NEVER;
	duration_parse(text_or(component_flag(program, "leader-elect-lease-duration"), ""), &lease);
	return PATIENCE_WITH_REFUSAL + later(0, lease - USUAL_LEASE);
}

int checkup_after(struct checkup *checkup, struct session *session, const struct stored_change *stored,
                  const struct manifest *manifest, const struct readiness *readiness,
                  struct deadline deadline, struct check_round *round, struct error *err)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(component_clear) struct component program = component_of(manifest);
	const struct cluster_target target = target_of(session, &plane);
	const struct runtime_container *container = NULL;
	struct checks *answers = &checkup->answers;

	if (readiness->sandbox)
		container = sandbox_container(readiness->sandbox, value_text(program.container, "name"));
	msec_t started = container ? container->started_at : 0;
	bool is_well = readiness->state == POD_WELL;

	checks_clear(answers);
	if (cluster_check_after(&checkup->cluster, &target, deadline_in(CLUSTER_CHECK_TIME),
	                        &stored->baseline, answers, err) < 0)
		return -1;
	if (leader_check_after(&checkup->leader, &target, &program, started, deadline_in(CLUSTER_CHECK_TIME),
	                       &stored->baseline, answers, err) < 0)
		return -1;

	/* The admin's command may be slow or costly, so it runs only once all else is well. */
	deadline.at = later(deadline.at, monotonic_now() + LEAST_TIME_TO_VERIFY);
	if (stored->verify && is_well && !checkup_cause(checkup) &&
	    verify_check(stored->verify, deadline, answers, err) < 0)
		return -1;

	const struct check *cause = checkup_cause(checkup);
	*round = (struct check_round){
	        .has_failure = cause != NULL,
	        .patience = cause ? patience_with(cause, answers, &program) : NEVER,
	        .is_complete = is_well || !stored->verify,
	        .leads = checkup->leader.leadership == LEADERSHIP_OURS,
	        .has_served = checks_passed(answers, "api-admin") || checks_passed(answers, "api-kubelet"),
	};
	return 0;
}

void checkup_clear(struct checkup *checkup)
{
	checks_clear(&checkup->answers);
	cluster_checker_clear(&checkup->cluster);
	leader_checker_clear(&checkup->leader);
	*checkup = (struct checkup){0};
}

static void add_names(struct strings *names, const char *const *more)
{
	for (; *more; more++)
		strings_add_once(names, *more);
}

void checkup_list_names(struct strings *names)
{
	add_names(names, preflight_check_names);
	add_names(names, cluster_check_names);
	add_names(names, (const char *const[]){LEADER_CHECK, VERIFY_CHECK, NULL});
}
