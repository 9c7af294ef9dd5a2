/* src/check/ has the questions. This file knows whom to put them to, and how long each may go on failing. */
#include "guard/job/change/checkup.h"

#include "guard/check/encryption.h"
#include "guard/check/etcd.h"
#include "guard/check/kubelet_access.h"
#include "guard/check/verify.h"
#include "guard/etcd/client.h"
#include "guard/etcd/cluster.h"
#include "guard/job/change/preflight.h"
#include "guard/node/control_plane.h"

/* A new leader has to wait until the old one's Lease has run out, which by default takes this long. */
#define USUAL_LEASE SECONDS(15)
#define LEAST_TIME_TO_VERIFY SECONDS(10)

struct cluster_target checkup_target(const struct session *session, const struct component *api_server)
{
	return (struct cluster_target){
	        .api_server = api_server,
	        .kubeconfig = session->kubeconfig,
	        .context = session->context,
	        .manifest_dir = session->layout->manifest_dir,
	        .node = session->node,
	        .may_write = true,
	};
}

/* What etcd says, and how it was reached. */
struct etcd_view {
	struct etcd_access access;
	struct etcd_cluster cluster;
};

static void etcd_view_clear(struct etcd_view *view)
{
	etcd_access_clear(&view->access);
	etcd_cluster_clear(&view->cluster);
}

/* Leaves `access.has_member` false, and asks nothing, unless the manifest runs etcd with flags that we know.
 */
static int ask_etcd(const struct session *session, const struct manifest *manifest,
                    const struct baseline *baseline, struct etcd_view *view, struct error *err)
{
	if (program_of(manifest) != PROGRAM_ETCD)
		return 0;
	view->access = etcd_access_of_member(session->layout->manifest_dir, manifest, &baseline->etcd_peers);
	if (!view->access.has_member)
		return 0;
	return etcd_cluster_ask(&view->access, monotonic_now() + ETCD_PATIENCE, &view->cluster, err);
}

int checkup_before(struct checkup *checkup, struct session *session, const struct checkup_options *options,
                   const struct manifest *live, struct stored_change *stored, struct error *err)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(component_clear) struct component program = component_of(live);
	AUTO(checks_clear) struct checks answers = {0};
	struct cluster_target target =
	        checkup_target(session, control_plane_find(&plane, PROGRAM_API_SERVER));
	AUTO(etcd_view_clear) struct etcd_view etcd = {0};
	const msec_t began = monotonic_now();

	checkup_clear(checkup);
	stored_change_clear(stored);
	if (!strings_contain(&options->skipped, VERIFY_CHECK))
		stored->verify = xstrdup(options->verify);

	if (ask_etcd(session, live, &stored->baseline, &etcd, err) < 0)
		return -1;
	if (etcd.access.has_member)
		etcd_check_before(&etcd.access, &etcd.cluster, &options->skipped, &stored->baseline,
		                  &answers);

	const struct deadline deadline = deadline_in(CLUSTER_CHECK_TIME);
	target.skipped = &options->skipped;
	if (cluster_check_before(&checkup->cluster, &target, deadline, &stored->baseline, &answers, err) < 0)
		return -1;
	if (program.program == PROGRAM_API_SERVER &&
	    kubelet_access_check_before(&target, deadline_in(CLUSTER_CHECK_TIME), &stored->baseline, &answers,
	                                err) < 0)
		return -1;
	if (leader_check_before(&checkup->leader, &target, &program, deadline_in(CLUSTER_CHECK_TIME),
	                        &stored->baseline, &answers, err) < 0)
		return -1;

	ARRAY_FOREACH (answer, answers.list)
		report_detail(session->report, 2, "before the change, check %s is %s: %s", answer->name,
		              check_result_name(answer->result), answer->reason);
	report_detail(session->report, 2, "the checks took %d ms", (int)(monotonic_now() - began));

	/* Some probes fail until the alarm is disarmed, so the admin must hear of it before the trial. With
	 * an API server, the turn has said so. */
	const struct check *alarm = checks_find(&answers, CHECK_ETCD_ALARMS, CHECK_FAILED);
	if (alarm && !session->client)
		report_warning(session->report, "%s. %s", alarm->reason, alarm->advice);
	return 0;
}

const struct check *checkup_cause(const struct checkup *checkup)
{
	return checkup->cause;
}

/* How long a failure may last before it is the change's fault. NEVER leaves it the whole budget. */
static msec_t patience_with(const struct check *failure, const struct checks *answers,
                            const struct component *program)
{
	msec_t lease = USUAL_LEASE;

	if (failure->is_certain && IS_ONE_OF(failure->name, CHECK_ETCD_QUORUM, CHECK_ETCD_PEER_ADDRESS))
		return PATIENCE_WITH_QUORUM;
	if (failure->is_certain)
		return PATIENCE_WITH_CERTAINTY;
	if (IS_ONE_OF(failure->name, ETCD_CHECK_NAMES))
		return PATIENCE_WITH_REFUSAL;
	if (streq(failure->name, VERIFY_CHECK))
		return NEVER;
	/* An API server that lost its etcd for a while may be in the kubelet's back-off, or be restarting
	 * anyway. */
	if (program->program != PROGRAM_API_SERVER && checks_find(answers, API_ADMIN_CHECK, CHECK_FAILED))
		return NEVER;
	if (!streq(failure->name, LEADER_CHECK))
		return PATIENCE_WITH_REFUSAL;

	if (program->launch == LAUNCH_HIDDEN || component_flag(program, "config"))
		return NEVER;
	duration_parse(text_or(component_flag(program, "leader-elect-lease-duration"), ""), &lease);
	return PATIENCE_WITH_REFUSAL + later(0, lease - USUAL_LEASE);
}

/* The cause is the first of the failures that may last the shortest. Returns how long that is. */
static msec_t find_cause(struct checkup *checkup, const struct component *program)
{
	msec_t least = NEVER;

	checkup->cause = NULL;
	ARRAY_FOREACH (answer, checkup->answers.list) {
		if (answer->result != CHECK_FAILED)
			continue;

		msec_t patience = patience_with(answer, &checkup->answers, program);
		if (!checkup->cause || patience < least) {
			checkup->cause = answer;
			least = patience;
		}
	}
	return least;
}

int checkup_after(struct checkup *checkup, struct session *session, const struct stored_change *stored,
                  const struct manifest *manifest, const struct readiness *readiness,
                  struct deadline deadline, struct check_round *round, struct error *err)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(component_clear) struct component program = component_of(manifest);
	const struct cluster_target target =
	        checkup_target(session, control_plane_find(&plane, PROGRAM_API_SERVER));
	const struct runtime_container *container = NULL;
	AUTO(etcd_view_clear) struct etcd_view etcd = {0};
	struct checks *answers = &checkup->answers;
	const msec_t began = monotonic_now();

	if (readiness->sandbox)
		container = sandbox_container(readiness->sandbox, value_text(program.container, "name"));
	msec_t started = container ? container->started_at : 0;
	bool is_well = readiness->state == POD_WELL;

	checkup->cause = NULL;
	checks_clear(answers);
	if (ask_etcd(session, manifest, &stored->baseline, &etcd, err) < 0)
		return -1;
	if (etcd.access.has_member)
		etcd_check_after(&etcd.access, &etcd.cluster, &stored->baseline, answers);
	if (cluster_check_after(&checkup->cluster, &target, deadline_in(CLUSTER_CHECK_TIME),
	                        &stored->baseline, answers, err) < 0)
		return -1;
	if (program.program == PROGRAM_API_SERVER &&
	    kubelet_access_check_after(&target, deadline_in(CLUSTER_CHECK_TIME), &stored->baseline, answers,
	                               err) < 0)
		return -1;
	if (leader_check_after(&checkup->leader, &target, &program, started, deadline_in(CLUSTER_CHECK_TIME),
	                       &stored->baseline, answers, err) < 0)
		return -1;

	report_detail(session->report, 2, "the checks took %d ms", (int)(monotonic_now() - began));

	/* The admin's command may be slow or costly, so it runs only once all else is well. */
	deadline.at = later(deadline.at, monotonic_now() + LEAST_TIME_TO_VERIFY);
	if (stored->verify && is_well && !checks_find(answers, NULL, CHECK_FAILED) &&
	    verify_check(stored->verify, deadline, answers, err) < 0)
		return -1;

	checkup->has_seen_cluster |= checks_passed(answers, IDENTITY_CHECK);

	msec_t patience = find_cause(checkup, &program);
	*round = (struct check_round){
	        .has_failure = checkup->cause != NULL,
	        .patience = patience,
	        .is_complete = is_well || !stored->verify,
	        .leads = checkup->leader.leadership == LEADERSHIP_OURS,
	        .has_served =
	                checks_passed(answers, API_ADMIN_CHECK) || checks_passed(answers, API_KUBELET_CHECK),
	};
	return 0;
}

int checkup_disarm(struct session *session, const struct baseline *baseline, const struct manifest *manifest,
                   bool *is_done, struct error *err)
{
	AUTO(etcd_view_clear) struct etcd_view etcd = {0};
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	const struct etcd_cluster *cluster = &etcd.cluster;
	struct error ignored;

	*is_done = !baseline_has_passed(baseline, CHECK_ETCD_ALARMS, NULL);
	if (*is_done)
		return 0;
	if (ask_etcd(session, manifest, baseline, &etcd, err) < 0)
		return -1;

	const struct etcd_member *own = etcd_local_member(cluster);
	if (!own || !etcd_has_quorum(cluster))
		return 0;
	/* An etcd that is full by the old quota too would raise it again. */
	bool has_room = cluster->quota == 0 || cluster->db_size < cluster->quota;
	ARRAY_FOREACH (alarm, cluster->alarms) {
		const msec_t deadline = monotonic_now() + CLUSTER_CHECK_TIME;

		if (!has_room || alarm->type != ETCD_ALARM_NOSPACE ||
		    (alarm->member_id && alarm->member_id != own->id))
			continue;
		if (etcd_connect(&etcd.access, deadline, &client, err) < 0 ||
		    etcd_disarm(&client, alarm, deadline, err) < 0)
			return error_keep(err, &ignored);
		report_detail(session->report, 0,
		              "disarmed etcd's NOSPACE alarm, which the change had raised");
	}
	*is_done = true;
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
	add_names(names, (const char *const[]){ETCD_CHECK_NAMES, CHECK_ETCD_FORCE_NEW_CLUSTER,
	                                       CHECK_ETCD_SNAPSHOT, CHECK_ENCRYPTION, KUBELET_ACCESS_CHECK,
	                                       LEADER_CHECK, VERIFY_CHECK, NULL});
}
