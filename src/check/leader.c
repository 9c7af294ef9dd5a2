/* Finds a program's Lease from its flags and its configuration, reads it, and says who leads. */
#include "guard/check/leader.h"

#include <limits.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/check/flags.h"

/* How a program elects its leader. */
struct election {
	struct document config;
	bool is_held;
	const char *namespace, *name;
};

static void election_clear(struct election *election)
{
	document_clear(&election->config);
}

static int read_scheduler_config(const struct component *program, struct document *config, struct error *err)
{
	const char *flag = component_flag(program, "config");
	AUTO_FREE char *path = component_host_path(program, flag);
	AUTO(buffer_clear) struct buffer text = {0};
	struct stat status;

	if (program->program != PROGRAM_SCHEDULER || is_empty(flag))
		return 0;
	if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return fail(err, FAILURE_INPUT, "its --config %s is no file of this node", flag);
	if (file_read(path, LIMIT_OBJECT, &text, err) < 0)
		return -1;
	if (document_parse(&text, config, NULL, err) < 0)
		return fail_within(err, "%s", path);
	return 0;
}

/* As in the scheduler, a flag overrules the configuration. */
static int find_election(const struct component *program, struct election *election, struct error *err)
{
	if (program->launch == LAUNCH_HIDDEN)
		return fail(err, FAILURE_INPUT, "the manifest does not show its flags");
	if (read_scheduler_config(program, &election->config, err) < 0)
		return -1;

	const struct value *settings = value_get(election->config.root, "leaderElection");
	const char *elects =
	        text_or(component_flag(program, "leader-elect"), value_text(settings, "leaderElect"));
	election->is_held = !flag_is_false(elects);
	election->namespace = text_or(component_flag(program, "leader-elect-resource-namespace"),
	                              text_or(value_text(settings, "resourceNamespace"), "kube-system"));
	election->name =
	        text_or(component_flag(program, "leader-elect-resource-name"),
	                text_or(value_text(settings, "resourceName"), program_info(program->program)->name));
	return 0;
}

static struct leader_lease parse_lease(const struct value *object)
{
	const struct value *spec = value_get(object, "spec");
	struct reader reader = {0};

	return (struct leader_lease){
	        .holder = text_or(value_text(spec, "holderIdentity"), NULL),
	        .acquired = read_timestamp(&reader, spec, "acquireTime"),
	        .renewed = read_timestamp(&reader, spec, "renewTime"),
	        .duration = SECONDS(clamp(read_integer(&reader, spec, "leaseDurationSeconds"), 0, INT32_MAX)),
	};
}

/* A process calls itself by its host's name, an underscore, and a UUID of its own. */
static bool is_held_on(const struct leader_lease *lease, const char *host_name)
{
	return after_prefix(after_prefix(lease->holder, host_name), "_") != NULL;
}

enum leadership leadership_of(const struct leader_evidence *evidence)
{
	const struct leader_lease *lease = &evidence->lease;
	bool is_current = lease->renewed + lease->duration > evidence->now;

	if (!lease->holder)
		return LEADERSHIP_NOBODY;

	if (!is_held_on(lease, evidence->host_name)) {
		bool renews =
		        evidence->seen_renewing || (is_current && lease->renewed != evidence->before.renewed);

		return renews ? LEADERSHIP_STANDBY : LEADERSHIP_NOBODY;
	}

	/* The Lease outlives its holder, be that the old process or a new one that has crashed since. */
	if (!is_current || lease->renewed < evidence->started)
		return LEADERSHIP_NOBODY;
	bool is_this_containers = evidence->started > 0 && lease->acquired >= evidence->started;
	if (streq(lease->holder, evidence->before.holder) && !is_this_containers)
		return LEADERSHIP_NOBODY;
	return LEADERSHIP_OURS;
}

void leader_checker_clear(struct leader_checker *checker)
{
	api_link_clear(&checker->links[API_OWN_SERVER]);
	api_link_clear(&checker->links[API_KUBECONFIG_ADDRESS]);
}

/* Any server will do. This node's comes first, since a load balancer may still choose one that is down. */
static int get_lease(struct leader_checker *checker, const struct cluster_target *target,
                     const struct election *election, msec_t until, struct call *call, struct error *err)
{
	const struct api_request request = {
	        .verb = "get",
	        .api = "coordination.k8s.io/v1",
	        .resource = "leases",
	        .namespace = election->namespace,
	        .name = election->name,
	        .kind = "Lease",
	};

	for (enum api_route route = API_OWN_SERVER; route <= API_KUBECONFIG_ADDRESS; route++) {
		struct api_link *link = &checker->links[route];

		if (api_link_open(link, target, API_ADMIN, route, until, err) < 0)
			return -1;
		api_start(link, call, request, until);
		if (api_await(link, call, err) < 0)
			return -1;
		api_link_hang_up(link);
		if (call->answer & (ANSWER_OK | ANSWER_NOT_FOUND) || monotonic_now() >= until)
			break;
	}
	return 0;
}

static void add_answer(enum leadership leadership, const struct election *election,
                       const struct leader_evidence *evidence, const char *program, struct checks *checks)
{
	const struct leader_lease *lease = &evidence->lease;

	if (leadership == LEADERSHIP_OURS) {
		checks_add(checks, LEADER_CHECK, CHECK_PASSED, "this node's %s leads", program);
		return;
	}
	if (leadership == LEADERSHIP_STANDBY && lease->holder) {
		checks_add(checks, LEADER_CHECK, CHECK_PASSED,
		           "this node's %s is a standby: the one on %.*s leads", program,
		           (int)strcspn(lease->holder, "_"), lease->holder);
		return;
	}

	if (lease->holder)
		checks_add(
		        checks, LEADER_CHECK, CHECK_FAILED,
		        "no running %s is seen to lead: the Lease %s/%s was last renewed %s ago, by %.300s",
		        program, election->namespace, election->name,
		        age_text(lease->renewed, evidence->now).text, lease->holder);
	else
		checks_add(checks, LEADER_CHECK, CHECK_FAILED, "no %s leads: nobody holds the Lease %s/%s",
		           program, election->namespace, election->name);
	checks_advise(
	        checks,
	        "Read %s's log. To lead, it must stay up, reach the API server with its --kubeconfig, and be allowed to write that Lease",
	        program);
}

/* One look. `before` is NULL before the change, and `facts` after it. */
static int look(struct leader_checker *checker, const struct cluster_target *target,
                const struct component *program, msec_t started, msec_t until, const struct baseline *before,
                struct baseline *facts, struct checks *checks, struct error *err)
{
	AUTO(election_clear) struct election election = {0};
	AUTO(call_clear) struct call call = {0};
	const char *name = program_info(program->program)->name;
	char host_name[HOST_NAME_MAX + 1] = "";

	checker->leadership = LEADERSHIP_NOT_SEEN;
	if (program->program != PROGRAM_CONTROLLER_MANAGER && program->program != PROGRAM_SCHEDULER)
		return 0;
	if (baseline_add_if_unasked(before, target->skipped, LEADER_CHECK, checks))
		return 0;

	if (find_election(program, &election, err) < 0) {
		checks_add(checks, LEADER_CHECK, CHECK_NOT_SEEN, "the Lease of %s is not known: %s", name,
		           err->message);
		return err->code >= FAILURE_SIGNAL ? -1 : 0;
	}
	if (!election.is_held) {
		checker->leadership = LEADERSHIP_NO_ELECTION;
		checks_add(checks, LEADER_CHECK, CHECK_PASSED, "%s runs without leader election", name);
		return 0;
	}

	if (get_lease(checker, target, &election, until, &call, err) < 0)
		return -1;
	if (call.answer == ANSWER_NONE) {
		checks_add(checks, LEADER_CHECK, CHECK_NOT_SEEN, "%s",
		           checker->links[API_KUBECONFIG_ADDRESS].problem.message);
		return 0;
	}
	if (!(call.answer & (ANSWER_OK | ANSWER_NOT_FOUND))) {
		/* An outage must not confirm a program that never led. A refusal is about us, and not about
		 * it. */
		bool waits = before && call.answer == ANSWER_TRANSIENT;

		if (waits)
			checker->leadership = LEADERSHIP_NOBODY;
		checks_add(checks, LEADER_CHECK, waits ? CHECK_FAILED : CHECK_NOT_SEEN,
		           "cannot read the Lease %s/%s: %s", election.namespace, election.name,
		           call.error.message);
		return 0;
	}

	gethostname(host_name, sizeof host_name - 1);
	struct leader_evidence evidence = {.lease = parse_lease(call.result.root),
	                                   .host_name = host_name,
	                                   .started = started,
	                                   .now = wall_now()};
	/* In a pod, our own host name may not be the node's. */
	if (target->node && is_held_on(&evidence.lease, target->node))
		evidence.host_name = target->node;
	if (before)
		evidence.before =
		        (struct leader_lease){.holder = before->leader, .renewed = before->leader_renewed};
	if (checker->renewed && checker->renewed != evidence.lease.renewed)
		checker->renewal_seen = monotonic_now();
	/* A renewal since the look before the change may be long past, so that look does not count. */
	checker->renewed = before ? evidence.lease.renewed : 0;
	evidence.seen_renewing =
	        checker->renewal_seen && monotonic_now() < checker->renewal_seen + evidence.lease.duration;

	checker->leadership = leadership_of(&evidence);
	add_answer(checker->leadership, &election, &evidence, name, checks);
	if (facts) {
		facts->leader = arena_strdup(&facts->arena, evidence.lease.holder);
		facts->leader_renewed = evidence.lease.renewed;
	}
	return 0;
}

int leader_check_before(struct leader_checker *checker, const struct cluster_target *target,
                        const struct component *program, struct deadline deadline, struct baseline *baseline,
                        struct checks *checks, struct error *err)
{
	AUTO(checks_clear) struct checks answers = {0};

	if (look(checker, target, program, 0, deadline.at, NULL, baseline, &answers, err) < 0)
		return -1;
	baseline_note(baseline, &answers);
	ARRAY_FOREACH (answer, answers.list)
		checks_add_copy(checks, answer);
	return 0;
}

int leader_check_after(struct leader_checker *checker, const struct cluster_target *target,
                       const struct component *program, msec_t started, struct deadline deadline,
                       const struct baseline *baseline, struct checks *checks, struct error *err)
{
	return look(checker, target, program, started, deadline.at, baseline, NULL, checks, err);
}
